#include "common/text/typed_text.hpp"

#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/locale/encoding_utf.hpp>

namespace clusterctl {
namespace {

// PowerShell writes it.
std::string from_utf16(std::string_view bytes) {
  const size_t high = bytes.front() == '\xFE' ? 0 : 1;
  std::u16string units;
  for (size_t i = 0; i + 1 < bytes.size(); i += 2) {
    units += static_cast<char16_t>(static_cast<unsigned char>(bytes[i + high]) << 8U |
                                   static_cast<unsigned char>(bytes[i + 1 - high]));
  }
  return boost::locale::conv::utf_to_utf<char>(units);
}

}  // namespace

std::string decode_typed_text(std::string_view bytes) {
  const bool is_utf16 = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  std::string text = is_utf16 ? from_utf16(bytes) : std::string(bytes);
  // Also where files were joined.
  boost::erase_all(text, "\uFEFF");
  boost::replace_all(text, "\r\n", "\n");
  boost::replace_all(text, "\r", "\n");
  return text;
}

}  // namespace clusterctl

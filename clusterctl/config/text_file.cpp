#include "clusterctl/config/text_file.hpp"

#include <cerrno>
#include <cstring>

#include "common/os/files.hpp"
#include "common/text/error.hpp"
#include "common/text/printable.hpp"

namespace clusterctl {

std::string read_typed_file(const std::string& path) {
  constexpr size_t most_bytes = size_t{1} << 20U;
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  const auto content = read_file(path, most_bytes + 1);
  if (!content) {
    throw InputError(compose("cannot read {}: {}", path, std::strerror(errno)), "check the path");
  }
  if (content->size() > most_bytes) {
    throw InputError(path + " is larger than the limit of 1 MiB",
                     "check that it is the right file");
  }
  std::string text;
  for (size_t i = content->starts_with(byte_order_mark) ? 3 : 0; i < content->size(); ++i) {
    const char byte = (*content)[i];
    if (byte != '\r' || (*content)[i + 1] != '\n') text += byte == '\r' ? '\n' : byte;
  }
  int number = 0;
  for (const auto& line : split(text, '\n')) {
    ++number;
    if (is_utf8(line) && line.find('\0') == std::string::npos) continue;
    throw InputError(compose("{}:{}: this is not UTF-8 text", path, number), "save it as UTF-8");
  }
  return text;
}

}  // namespace clusterctl

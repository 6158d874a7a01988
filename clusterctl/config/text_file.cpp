#include "clusterctl/config/text_file.hpp"

#include <cerrno>
#include <cstring>

#include "common/os/files.hpp"
#include "common/text/error.hpp"
#include "common/text/printable.hpp"
#include "common/text/typed_text.hpp"

namespace clusterctl {

std::string read_typed_file(const std::string& path) {
  constexpr size_t max_bytes = size_t{1} << 20U;
  const auto content = read_file(path, max_bytes + 1);
  if (!content) {
    throw InputError(format_text("cannot read {}: {}", path, std::strerror(errno)),
                     "check the path");
  }
  if (content->size() > max_bytes) {
    throw InputError(path + " is larger than the limit of 1 MiB",
                     "check that it is the right file");
  }
  std::string text = decode_typed_text(*content);
  int number = 0;
  for (const auto& line : split(text, '\n')) {
    ++number;
    if (is_utf8(line) && line.find('\0') == std::string::npos) continue;
    throw InputError(format_text("{}:{}: this is not UTF-8 text", path, number),
                     "save it as UTF-8");
  }
  return text;
}

}  // namespace clusterctl

#include "common/bundles/relocation.hpp"

#include "common/text/error.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

const std::string& prefix_placeholder() {
  static const std::string placeholder = format_text("{:_<240}", "/clusterctl-prefix");
  return placeholder;
}

std::string relocate(std::string_view content, const std::string& prefix) {
  const std::string& placeholder = prefix_placeholder();
  if (prefix.size() > placeholder.size()) {
    throw Error(format_text("{} is longer than {} characters", prefix, placeholder.size()),
                "give the home folder a shorter path");
  }
  if (content.find('\0') == std::string_view::npos) return replaced(content, placeholder, prefix);
  std::string result(content);
  for (size_t at = content.find(placeholder); at != std::string_view::npos;) {
    const size_t length = std::min(content.find('\0', at), content.size()) - at;
    std::string text = replaced(content.substr(at, length), placeholder, prefix);
    text.resize(length);
    result.replace(at, length, text);
    at = content.find(placeholder, at + length);
  }
  return result;
}

}  // namespace clusterctl

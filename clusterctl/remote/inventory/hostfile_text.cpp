#include "clusterctl/remote/inventory/hostfile_text.hpp"

#include "common/text/error.hpp"
#include "common/text/typed_text.hpp"

namespace clusterctl {

HostfileText::HostfileText(std::string_view bytes) {
  // Web pages are full of these spaces.
  lines_ = split(replaced(replaced(decode_typed_text(bytes), "\u200B", ""), "\u00A0", " "), '\n');
}

std::optional<Strings> HostfileText::next_line() {
  while (line_number_ < lines_.size()) {
    const std::string& line = lines_[line_number_++];
    if (line.find('\0') != std::string::npos) {
      throw InputError("this is not text", "save the hostfile as plain text, in UTF-8");
    }
    if (line.starts_with("#include ") && words(line).size() == 2) {
      throw InputError("pdsh's #include is not followed", "copy that file's hosts here");
    }
    const std::string spaced = join(words(without_comments(line)), " ");
    if (!spaced.empty()) return words(replaced(replaced(spaced, " =", "="), "= ", "="));
  }
  if (open_comment_line_ == 0) return std::nullopt;
  line_number_ = open_comment_line_;
  throw InputError("this comment never ends", "close it with */");
}

std::string HostfileText::without_comments(std::string_view line) {
  std::string kept;
  while (!line.empty()) {
    if (open_comment_line_ != 0 ? line.starts_with("*/") : line.starts_with("/*")) {
      open_comment_line_ = open_comment_line_ != 0 ? 0 : line_number_;
      kept += ' ';
      line.remove_prefix(2);
      continue;
    }
    if (open_comment_line_ == 0) {
      if (line.starts_with('#') || (line.starts_with("//") && !kept.ends_with(':'))) break;
      kept += line.front();
    }
    line.remove_prefix(1);
  }
  return kept;
}

}  // namespace clusterctl

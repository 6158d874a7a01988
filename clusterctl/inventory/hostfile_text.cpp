#include "clusterctl/inventory/hostfile_text.hpp"

#include "common/text/error.hpp"

namespace clusterctl {
namespace {

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

// PowerShell writes UTF-16. Only comments can hold more than ASCII, so the rest need not survive.
std::string from_utf16(std::string_view bytes) {
  const size_t low = bytes.front() == '\xFF' ? 0 : 1;
  std::string text;
  for (size_t i = 2; i + 1 < bytes.size(); i += 2) {
    text += bytes[i + 1 - low] == 0 ? bytes[i + low] : '?';
  }
  return text;
}

}  // namespace

HostfileText::HostfileText(std::string_view bytes) {
  const bool utf16 = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  std::string text = utf16 ? from_utf16(bytes) : std::string(bytes);
  // Byte-order marks (also between joined files), and spaces that web pages are full of.
  text = replaced(replaced(replaced(text, "\uFEFF", ""), "\u200B", ""), "\u00A0", " ");
  lines_ = split(replaced(replaced(text, "\r\n", "\n"), "\r", "\n"), '\n');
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

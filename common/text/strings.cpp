#include "common/text/strings.hpp"

#include <fnmatch.h>
#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <charconv>

namespace clusterctl {
namespace {
constexpr std::string_view white_space = " \t\r\n\v\f";
}

std::string format_text_from(std::string_view pattern, std::format_args arguments) {
  return std::vformat(pattern, arguments);
}

std::string_view trim(std::string_view text) {
  const size_t first = text.find_first_not_of(white_space);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(white_space) - first + 1);
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

std::string upper(std::string_view text) {
  std::string raised(text);
  for (char& letter : raised)
    letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return raised;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool contains(const Strings& items, std::string_view item) {
  return std::ranges::find(items, item) != items.end();
}

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

Strings split(std::string_view text, char separator) {
  Strings pieces;
  while (true) {
    const size_t end = text.find(separator);
    pieces.emplace_back(text.substr(0, end));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

Strings words(std::string_view text) {
  Strings found;
  for (text = trim(text); !text.empty(); text = trim(text.substr(found.back().size()))) {
    found.emplace_back(text.substr(0, text.find_first_of(white_space)));
  }
  return found;
}

std::optional<Strings> quoted_words(std::string_view text) {
  Strings values;
  for (text = trim(text); !text.empty() && !text.starts_with('#'); text = trim(text)) {
    std::string& value = values.emplace_back();
    char quote = 0;
    for (; !text.empty() && (quote != 0 || (text[0] != ' ' && text[0] != '\t'));
         text.remove_prefix(1)) {
      const char c = text[0];
      if (c == '\\' && text.size() > 1 &&
          contains(quote != 0 ? "\"'\\" : "\"'\\ ", text.substr(1, 1))) {
        text.remove_prefix(1);
        value += text[0];
      } else if (quote == 0 && (c == '"' || c == '\'')) {
        quote = c;
      } else if (c == quote) {
        quote = 0;
      } else {
        value += c;
      }
    }
    if (quote != 0) return std::nullopt;
  }
  return values;
}

std::string join(const Strings& pieces, std::string_view separator) {
  return join_some(pieces, separator, pieces.size());
}

std::string join_some(const Strings& pieces, std::string_view separator, size_t most) {
  std::string result;
  for (size_t i = 0; i < std::min(most, pieces.size()); ++i) {
    if (i > 0) result += separator;
    result += pieces[i];
  }
  if (pieces.size() > most) result += format_text(" and {} more", pieces.size() - most);
  return result;
}

std::string last_line(std::string_view text) {
  constexpr size_t longest = 300;
  text = trim(text);
  return std::string(trim(text.substr(text.find_last_of("\r\n") + 1)).substr(0, longest));
}

std::optional<int64_t> parse_integer(std::string_view text) {
  int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(std::to_address(text.begin()), end, value);
  if (result.ec != std::errc{} || result.ptr != end) return std::nullopt;
  return value;
}

std::optional<int64_t> leading_number(std::string_view text) {
  return parse_integer(
      text.substr(0, text.find_first_not_of("0123456789", text.starts_with('-') ? 1 : 0)));
}

bool matches_wildcard(std::string_view pattern, std::string_view text) {
  // A bracket stands for itself, as in "[host]:port".
  const std::string plain = boost::replace_all_copy(std::string(pattern), "[", "[[]");
  return ::fnmatch(plain.c_str(), std::string(text).c_str(), FNM_NOESCAPE) == 0;
}

bool matches_path(std::string_view pattern, std::string_view path) {
  while (pattern.ends_with('/')) pattern.remove_suffix(1);
  const bool is_from_top = contains(pattern, "/");
  if (pattern.starts_with("./")) pattern.remove_prefix(1);
  if (pattern.starts_with('/')) pattern.remove_prefix(1);
  for (size_t start = 0; start <= path.size();) {
    const size_t end = std::min(path.find('/', start), path.size());
    const size_t from = is_from_top ? 0 : start;
    if (matches_wildcard(pattern, path.substr(from, end - from))) return true;
    start = end + 1;
  }
  return false;
}

std::string counted(int64_t count, std::string_view noun) {
  return format_text("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string size_text(int64_t bytes) {
  if (bytes < 1024) return counted(bytes, "byte");
  double size = static_cast<double>(bytes) / 1024;
  for (const char* unit : {"KiB", "MiB", "GiB"}) {
    if (size < 1024) return format_text("{:.1f} {}", size, unit);
    size /= 1024;
  }
  return format_text("{:.1f} TiB", size);
}

bool is_inner_path(std::string_view path) {
  return std::ranges::none_of(split(path, '/'), [](const std::string& part) {
    return part.empty() || part == "." || part == ".." || part.find('\0') != std::string::npos;
  });
}

std::string to_hex(std::string_view bytes) {
  std::string hex;
  constexpr std::string_view digits = "0123456789abcdef";
  for (const unsigned char byte : bytes) hex += {digits[byte / 16], digits[byte % 16]};
  return hex;
}

std::string shell_quote(std::string_view word) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-+=.,:/@%").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return std::string(word);
  return "'" + join(split(word, '\''), R"('\'')") + "'";
}

std::string shell_line(const Strings& command) {
  Strings quoted;
  for (const auto& word : command) quoted.push_back(shell_quote(word));
  return join(quoted, " ");
}

}  // namespace clusterctl

#pragma once

#include <cstdint>
#include <format>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace clusterctl {

using Strings = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;

std::string format_text_from(std::string_view pattern, std::format_args arguments);

// std::format, with its machinery compiled once instead of in every file.
template <class... Args>
std::string format_text(std::format_string<const Args&...> pattern, const Args&... arguments) {
  return format_text_from(pattern.get(), std::make_format_args(arguments...));
}

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
std::string upper(std::string_view text);
bool contains(std::string_view text, std::string_view part);
bool contains(const Strings& items, std::string_view item);
std::string replaced(std::string_view text, std::string_view from, std::string_view to);

// Keeps empty pieces, so the result is never empty.
Strings split(std::string_view text, char separator);
// Splits at runs of white space.
Strings words(std::string_view text);
// The same, but quotes and backslashes keep words whole, and "#" starts a comment. Nothing when a
// quote is left open.
std::optional<Strings> quoted_words(std::string_view text);
std::string join(const Strings& pieces, std::string_view separator);
// Joins the first few pieces and counts the rest.
std::string join_some(const Strings& pieces, std::string_view separator, size_t most);
// The last line that is not blank, trimmed and cut to a length that fits a message.
std::string last_line(std::string_view text);

// Accepts only a whole decimal number.
std::optional<int64_t> parse_integer(std::string_view text);
// "400 Gb/sec" and "16x" begin with one, and so does "71.5 W".
std::optional<int64_t> leading_number(std::string_view text);
// "*" and "?" are wild.
bool matches_wildcard(std::string_view pattern, std::string_view text);
// Whether such a pattern matches a relative path, or a folder above it. One without a slash may
// match any part of the path, as in a .gitignore.
bool matches_path(std::string_view pattern, std::string_view path);

// "1 host", "2 hosts".
std::string counted(int64_t count, std::string_view noun);
std::string to_hex(std::string_view bytes);

// "512 bytes", "1.5 MiB".
std::string size_text(int64_t bytes);
// Whether a path stays below the folder that it is relative to.
bool is_inner_path(std::string_view path);

// Words as a POSIX shell would read them back.
std::string shell_quote(std::string_view word);
std::string shell_line(const Strings& command);

}  // namespace clusterctl

#include "clusterctl/config/secrets.hpp"

#include <algorithm>
#include <cctype>

#include "clusterctl/config/text_file.hpp"
#include "common/os/self.hpp"
#include "common/text/error.hpp"
#include "common/text/printable.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

// The kernel's limit for one variable is 128 KiB.
constexpr size_t longest_value = 120'000;

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

// It may span lines. Nothing if the quote is left open, or text follows it.
std::optional<std::string> take_quoted(std::string_view& text) {
  const char quote = text[0];
  std::string value;
  for (size_t i = 1; i < text.size(); ++i) {
    if (text[i] == quote) {
      text.remove_prefix(i + 1);
      const std::string_view rest = trim(take_line(text));
      return rest.empty() || rest[0] == '#' ? std::optional(value) : std::nullopt;
    }
    const bool escapes = quote == '"' && text[i] == '\\' && i + 1 < text.size() &&
                         contains("n\"\\$", text.substr(i + 1, 1));
    if (escapes) ++i;
    value += escapes && text[i] == 'n' ? '\n' : text[i];
  }
  return std::nullopt;
}

std::optional<std::string> take_value(std::string_view& text) {
  const size_t start = text.find_first_not_of(" \t");
  if (start != std::string_view::npos && (text[start] == '"' || text[start] == '\'')) {
    text.remove_prefix(start);
    return take_quoted(text);
  }
  const std::string_view line = take_line(text);
  return std::string(trim(line.substr(0, std::min(line.find(" #"), line.find("\t#")))));
}

}  // namespace

bool is_variable_name(std::string_view name) {
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
         std::ranges::all_of(name,
                             [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
}

Variables parse_env_file(std::string_view text, const std::string& file) {
  Variables variables;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view before = text.substr(0, text.size() - rest.size());
    const auto place = [&] { return compose("{}:{}", file, std::ranges::count(before, '\n') + 1); };
    const std::string_view line = rest.substr(0, rest.find('\n'));
    if (trim(line).empty() || trim(line)[0] == '#') {
      take_line(rest);
      continue;
    }
    const size_t equals = line.find('=');
    Strings name = words(line.substr(0, equals));
    if (name.size() == 2 && name[0] == "export") name.erase(name.begin());
    if (equals == std::string_view::npos || name.size() != 1 || !is_variable_name(name[0])) {
      throw InputError(
          place() + ": this is not NAME=VALUE",
          "write it like HF_TOKEN=hf_123, with quotes around a value of several lines");
    }
    rest.remove_prefix(equals + 1);
    const auto value = take_value(rest);
    if (!value) {
      throw InputError(compose("{}: the value of {} does not end with its quote", place(), name[0]),
                       "close the quote, and write \\\" for one inside double quotes");
    }
    variables[name[0]] = *value;
  }
  return variables;
}

Variables read_secrets(const JobRequest& request) {
  Variables secrets;
  for (const auto& file : request.env_files) {
    for (const auto& [name, value] : parse_env_file(read_typed_file(file), file)) {
      if (!request.variables.contains(name)) secrets[name] = value;
    }
  }
  const Variables ours = all_variables();
  for (const auto& name : request.secret_names) {
    if (!ours.contains(name)) {
      throw InputError(compose("--setenv {}: that variable is not set here", name),
                       compose("export {} first", name));
    }
    secrets[name] = ours.at(name);
  }
  for (const auto& [name, value] : secrets) {
    if (is_utf8(value) && value.size() <= longest_value) continue;
    throw InputError(
        compose("the value of {} is not UTF-8, or is over {} bytes", name, longest_value),
        "pass it in base64, or in a file");
  }
  return secrets;
}

}  // namespace clusterctl

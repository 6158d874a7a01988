#include "clusterctl/config/secrets.hpp"

#include <algorithm>
#include <cctype>

#include "clusterctl/config/text_file.hpp"
#include "common/model/secrets.hpp"
#include "common/os/self.hpp"
#include "common/text/error.hpp"
#include "common/text/printable.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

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

bool has_password_in_url(std::string_view value) {
  const size_t scheme = value.find("://");
  if (scheme == std::string_view::npos) return false;
  const std::string authority = split(value.substr(scheme + 3), '/').front();
  const size_t at = authority.rfind('@');
  return at != std::string::npos && authority.find(':') < at;
}

}  // namespace

bool is_plainly_secret(std::string_view name, std::string_view value) {
  const bool is_one_word = words(value).size() == 1;
  const auto begins = [&](const std::string& prefix) { return value.starts_with(prefix); };
  const Strings issued = words("hf_ ghp_ gho_ github_pat_ glpat- sk- xoxb- xoxp-");
  if (has_password_in_url(value) || (is_one_word && value.size() >= 30 && !contains(value, "/") &&
                                     std::ranges::any_of(issued, begins))) {
    return true;
  }
  const std::string capitals = upper(name);
  const Strings parts = split(capitals, '_');
  // These say where a secret is, or whether one is used.
  if (value.empty() || contains(words("FILE PATH DIR URL URI NAME ID ARN"), parts.back()) ||
      contains(words("0 1 true false yes no"), lower(value))) {
    return false;
  }
  if (contains(capitals, "PASSWORD") || contains(capitals, "PASSWD") ||
      contains(capitals, "PASSPHRASE") || contains(parts, "SECRET") ||
      capitals.ends_with("APIKEY") || capitals.ends_with("API_KEY")) {
    return true;
  }
  // Not EOS_TOKEN=<|endoftext|> or SORT_KEY=loss.
  if (value.starts_with('<') || value.starts_with('[')) return false;
  return (contains(parts, "TOKEN") && value.size() >= shortest_hidden_secret &&
          !parse_integer(value)) ||
         (contains(parts, "KEY") && value.size() >= 16 && !value.starts_with('/'));
}

void refuse_gpu_choice(const Variables& variables, const std::string& source, bool on_cpus) {
  for (const auto& [name, value] : variables) {
    if ((name == "CUDA_VISIBLE_DEVICES" && !(on_cpus && value.empty())) ||
        (name == "CUDA_DEVICE_ORDER" && value != "PCI_BUS_ID")) {
      throw InputError(
          format_text("{}: {} would put the job on GPUs that it has not reserved", source, name),
          "leave it out, and choose GPUs with --gpu-ids");
    }
  }
}

bool is_variable_name(std::string_view name) {
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
         std::ranges::all_of(name,
                             [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
}

Variables parse_env_file(std::string_view text, const std::string& file) {
  Variables variables;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view before = text.substr(0, text.size() - rest.size());
    const auto place = [&] {
      return format_text("{}:{}", file, std::ranges::count(before, '\n') + 1);
    };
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
      throw InputError(
          format_text("{}: the value of {} does not end with its quote", place(), name[0]),
          "close the quote, and write \\\" for one inside double quotes");
    }
    variables[name[0]] = *value;
  }
  return variables;
}

}  // namespace clusterctl

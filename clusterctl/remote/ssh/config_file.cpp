#include "clusterctl/remote/ssh/config_file.hpp"

#include "common/os/files.hpp"
#include "common/text/error.hpp"

namespace clusterctl {
namespace {

constexpr int deepest_include = 16;

}  // namespace

ConfigLine parse_config_line(std::string_view text, const std::string& place) {
  const size_t keyword_end = std::min(text.find_first_of(" \t="), text.size());
  std::string_view rest = trim(text.substr(keyword_end));
  if (rest.starts_with('=')) rest.remove_prefix(1);
  const auto values = quoted_words(rest);
  if (!values || values->empty()) {
    throw InputError(
        format_text("{}: {}", place, values ? "this setting has no value" : "a quote is left open"),
        "correct that line; ssh refuses it too");
  }
  return {lower(text.substr(0, keyword_end)), *values, place, {}};
}

namespace {

struct Reader {
  void read(const std::string& path, int depth, std::vector<ConfigLine>& lines) const {
    if (depth > deepest_include) {
      throw InputError(path + " includes itself", "remove the Include that leads back to it");
    }
    size_t number = 0;
    for (const auto& raw : split(read_file(path).value_or(""), '\n')) {
      ++number;
      const std::string_view text = trim(raw);
      if (text.empty() || text.starts_with('#')) continue;
      ConfigLine line = parse_config_line(text, format_text("{}:{}", path, number));
      if (line.keyword == "include") {
        include(line, depth, lines);
      } else {
        lines.push_back(std::move(line));
      }
    }
  }

  // One line for each file, because a Host block ends with its file.
  void include(const ConfigLine& line, int depth, std::vector<ConfigLine>& lines) const {
    for (const auto& value : line.values) {
      if (value.find_first_of("%$") != std::string::npos) {
        lines.push_back({"include with tokens", {value}, line.place, {}});
        continue;
      }
      const std::string pattern = expand_home(value, home);
      for (const auto& path :
           glob_paths(pattern.starts_with('/') ? pattern : folder + "/" + pattern)) {
        lines.push_back(line);
        read(path, depth + 1, lines.back().included);
      }
    }
  }

  std::string folder;
  std::string home;
};

}  // namespace

std::vector<ConfigLine> read_ssh_config(const std::string& path, const std::string& include_folder,
                                        const std::string& home) {
  std::vector<ConfigLine> lines;
  Reader{include_folder, home}.read(path, 0, lines);
  return lines;
}

}  // namespace clusterctl

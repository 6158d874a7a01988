// The syntax of ssh_config: lines, quoting and Include.
#pragma once

#include "common/text/strings.hpp"

namespace clusterctl {

struct ConfigLine {
  std::string keyword;  // In lower case.
  Strings values;
  std::string place;                 // "file:line"
  std::vector<ConfigLine> included;  // For Include: the lines of its files.
};

// Throws InputError.
ConfigLine parse_config_line(std::string_view text, const std::string& place);

// Empty when the file cannot be read. Relative Include paths start at `include_folder`.
// Throws InputError where `ssh` would refuse the file too.
std::vector<ConfigLine> read_ssh_config(const std::string& path, const std::string& include_folder,
                                        const std::string& home);

}  // namespace clusterctl

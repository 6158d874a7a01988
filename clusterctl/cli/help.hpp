// What --help says, as data, and the other forms that it takes.
#pragma once

#include "common/text/strings.hpp"

namespace clusterctl {

struct FlagHelp {
  Strings names;           // With their dashes, or an argument's one name.
  std::string value_name;  // Empty for a switch.
  std::string text;

  bool is_argument() const { return !names.front().starts_with('-'); }
};

struct CommandHelp {
  Strings path;  // Such as {"ec2", "up"}. Empty for the program itself.
  std::string purpose;
  std::string example;
  std::vector<FlagHelp> flags;
  std::vector<FlagHelp> host_flags;
  std::vector<CommandHelp> commands;
};

// Throws InputError unless `shell` is bash, zsh or fish.
std::string completion_script(const CommandHelp& program, const std::string& shell);
std::string man_page(const CommandHelp& program, const std::string& version);

}  // namespace clusterctl

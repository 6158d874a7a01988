#pragma once

#include "common/os/self.hpp"
#include "common/os/spawn.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// A command's arguments and variables as exec takes them.
class ExecLists {
public:
  explicit ExecLists(const Command& command) : arguments_(command.arguments) {
    for (const auto& [name, value] : command.variables ? *command.variables : all_variables())
      variables_.push_back(name + "=" + value);
    for (Strings* list : {&arguments_, &variables_}) {
      for (auto& text : *list) pointers_.push_back(text.data());
      pointers_.push_back(nullptr);
    }
  }
  ExecLists(const ExecLists&) = delete;
  ExecLists& operator=(const ExecLists&) = delete;

  char** arguments() { return pointers_.data(); }
  char** variables() { return pointers_.data() + arguments_.size() + 1; }

private:
  Strings arguments_;
  Strings variables_;
  std::vector<char*> pointers_;
};

}  // namespace clusterctl

#include "agent/exec/commands/script.hpp"

#include <sys/mman.h>

namespace clusterctl {

// Children inherit the descriptor, since they may outlive us.
Script::Script(std::string_view text)
    : first_line_(text.substr(0, text.find('\n'))), file_(::memfd_create("script", 0)) {
  if (!file_ || !write_all(file_.get(), text)) throw_errno("cannot store the script");
}

Strings Script::command(const Strings& shell) const {
  Strings command = shell;
  // As the kernel does: the interpreter, and all the rest as one argument.
  const std::string_view line = trim(
      std::string_view(first_line_).substr(first_line_.starts_with("#!") ? 2 : first_line_.size()));
  if (!line.empty()) {
    command = {words(line).front()};
    const std::string_view rest = trim(line.substr(command[0].size()));
    if (!rest.empty()) command.emplace_back(rest);
  }
  command.push_back(format_text("/proc/self/fd/{}", file_.get()));
  return command;
}

}  // namespace clusterctl

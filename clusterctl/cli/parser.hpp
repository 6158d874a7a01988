#pragma once

#include "clusterctl/cli/help.hpp"
#include "clusterctl/cli/subcommand.hpp"

namespace clusterctl {

// The command, with its options checked. None when the help or the version was printed. Throws
// InputError, and has by then set `as_json` if the error is to be JSON too.
std::unique_ptr<Subcommand> parse_command_line(const Strings& arguments, bool* as_json = nullptr);

CommandHelp describe_commands();

}  // namespace clusterctl

#include "clusterctl/cli/help.hpp"

namespace clusterctl {
namespace {

constexpr std::string_view opening = R"roff(.SH NAME
clusterctl \- check GPU machines over SSH, and run training jobs on them
.SH SYNOPSIS
.B clusterctl
.I COMMAND
.RI [ FLAG ...]
.SH DESCRIPTION
)roff";

constexpr std::string_view closing = R"roff(.SH FILES
.TP
.I ./hosts
the machines, one a line, or in ranges such as node[01\-08]
.TP
.I ./clusterctl.yaml
flags for the jobs of this folder
.TP
.I ~/.clusterctl
on each host: the agent, the runtime, and the jobs' records and logs
.SH EXIT STATUS
0 for success, 1 when the fleet or the job failed, and 2 for bad usage or input.
.SH SEE ALSO
The manual in
.IR share/doc/clusterctl ,
beside the program's own folder.
)roff";

// Text that roff prints as it is, also at the start of a line.
std::string plain(std::string_view text) {
  std::string roff = "\\&";
  for (const char mark : text) {
    roff += mark == '\\' ? "\\e" : mark == '-' ? "\\-" : mark == '\'' ? "\\(aq" : std::string{mark};
  }
  return roff;
}

std::string flag_list(const std::vector<FlagHelp>& flags) {
  std::string roff;
  for (const FlagHelp& flag : flags) {
    if (flag.names.back() == "--help") continue;
    roff += format_text(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", plain(join(flag.names, ", ")),
                        plain(flag.value_name), plain(flag.text));
  }
  return roff;
}

std::string command_list(const CommandHelp& parent) {
  std::string roff;
  for (const CommandHelp& command : parent.commands) {
    if (!command.commands.empty()) {
      roff += command_list(command);
      continue;
    }
    roff += format_text(".SS {}\n{}.\n.PP\n.EX\n{}\n.EE\n{}", plain(join(command.path, " ")),
                        plain(command.purpose), plain(command.example), flag_list(command.flags));
  }
  return roff;
}

}  // namespace

std::string man_page(const CommandHelp& program, const std::string& version) {
  return format_text(
      ".TH CLUSTERCTL 1 \"\" \"clusterctl {}\"\n.nh\n.ad l\n{}{}\n{}.SH COMMANDS\n{}"
      ".SH FLAGS OF COMMANDS THAT REACH HOSTS\n{}{}",
      version, opening, plain(program.purpose), flag_list(program.flags), command_list(program),
      flag_list(program.commands.front().host_flags), closing);
}

}  // namespace clusterctl

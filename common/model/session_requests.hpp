// Requests that may take several messages each way, and as long as they need.
#pragma once

#include "common/model/rank_requests.hpp"
#include "common/model/replies.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// A request whose kind begins with this is passed on, without it, to the agent that runs as root.
inline constexpr std::string_view for_root = "root/";

// A note for the user, such as what a step waits for.
struct Note {
  static constexpr std::string_view kind = "note";
  std::string text;
};

// Starts a second agent through sudo.
struct BecomeRoot {
  static constexpr std::string_view kind = "become_root";
  using Reply = Done;
  std::optional<std::string> password;
  std::vector<std::string> agent_hashes;  // Of the controller's builds. Root runs nothing else.
};

// Drops what the agent keeps until the controller hangs up.
struct Release {
  static constexpr std::string_view kind = "release";
  using Reply = Done;
};

struct CommandEnded {
  static constexpr std::string_view kind = "command_ended";
  int code = 0;
  int signal = 0;
  bool timed_out = false;
};

// Gets any number of `CommandOutput` and `InputTaken` before its reply.
struct RunCommand {
  static constexpr std::string_view kind = "run_command";
  using Reply = CommandEnded;
  std::string line;                   // For the login shell.
  std::optional<std::string> script;  // In its place: a script's text, and then its arguments.
  std::vector<std::string> arguments;
  std::string environment;
  Variables variables;
  bool takes_input = false;
  std::optional<int64_t> limit_ms;
  std::optional<DescribeRank> rank;  // Runs `arguments`, or else a shell, as that rank is run.
  std::optional<TerminalSize> terminal;
};

struct CommandOutput {
  static constexpr std::string_view kind = "command_output";
  bool is_error = false;
  std::string attachment;
};

// An empty one ends the input. The next may be sent once this has been taken.
struct CommandInput {
  static constexpr std::string_view kind = "command_input";
  std::string attachment;
};

struct InputTaken {
  static constexpr std::string_view kind = "input_taken";
};

struct EndCommand {
  static constexpr std::string_view kind = "end_command";
};

}  // namespace clusterctl

#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace clusterctl {

struct Command {
  std::vector<std::string> arguments;  // The first is the program's full path.
  std::optional<std::map<std::string, std::string>> variables;  // Ours when not given.
  std::string folder;
  int input = -1;  // -1 is /dev/null.
  int output = -1;
  int errors = -1;
  bool own_session = true;      // Off only for a program that must reach the user's terminal.
  bool takes_terminal = false;  // `input` becomes its controlling terminal.
  bool outlives_us = false;
  bool ignores_sighup = false;
  std::vector<int> cpus;
  std::string hostname;  // For this process alone. Unless we are root, it takes a user namespace.
};

// Starts the program, or throws with the reason why it could not be executed.
pid_t spawn(const Command& command);

struct ExitStatus {
  int code = 0;
  int signal = 0;

  static ExitStatus from_wait(int status);
  bool ok() const { return code == 0 && signal == 0; }
  // "exited with status 3" or "was killed by SIGSEGV".
  std::string describe() const;
};

std::string signal_name(int signal);

}  // namespace clusterctl

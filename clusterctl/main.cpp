#include <csignal>

#include "clusterctl/cli/command_line.hpp"

int main(int argc, char** argv) {
  // A host that hangs up must not end us.
  std::signal(SIGPIPE, SIG_IGN);
  return clusterctl::run_command_line(argc, argv);
}

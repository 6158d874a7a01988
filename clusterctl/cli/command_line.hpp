#pragma once

namespace clusterctl {

// Parses the command line, runs the command, and shows any error.
int run_command_line(int argc, char** argv);

}  // namespace clusterctl

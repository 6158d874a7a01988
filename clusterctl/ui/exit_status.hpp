#pragma once

namespace clusterctl {

inline constexpr int exit_success = 0;
inline constexpr int exit_failure = 1;
inline constexpr int exit_bad_input = 2;
// As a shell reports a program that SIGINT or SIGPIPE ended.
inline constexpr int exit_interrupted = 130;
inline constexpr int exit_output_closed = 141;

}  // namespace clusterctl

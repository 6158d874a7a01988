// Learning what a shell's variables are once it has run the user's files.
#pragma once

#include "common/async/loop.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// A shell ends by running the agent in this role, which calls `print_variables`.
inline constexpr std::string_view print_variables_role = "print-variables";
void print_variables();

// The variables after sourcing `scripts` in turn. Throws if the last one fails.
Task<Variables> source_scripts(Strings scripts, Variables start, Duration limit);

// The variables of the user's interactive shell; ours if it does not answer.
Task<Variables> interactive_variables();

}  // namespace clusterctl

// A sweep works through clusterctl's own commands, so that it does just what a user would.
#pragma once

#include "common/async/loop.hpp"
#include "common/text/strings.hpp"
#include "common/wire/reflect.hpp"

namespace clusterctl {

// With `more` put before any "--", and so that no job file is read.
Strings own_arguments(Strings arguments, const Strings& more);

// What the command prints with --json, even if it fails. Throws Error if that is only an error.
Task<Json> ask_own_command(Strings arguments, Duration limit);

}  // namespace clusterctl

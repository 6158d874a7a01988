#pragma once

#include "agent/job/diagnostics/diagnostics.hpp"
#include "agent/job/diagnostics/python_traceback.hpp"

namespace clusterctl {

using Signatures = std::vector<Signature>;

bool matches(const Signature& signature, std::string_view line);

// The error that ended a program, from the last lines of its output. Earlier signatures win over
// later ones.
ErrorTail find_error_tail(const OutputLines& lines, const Signatures& signatures);

}  // namespace clusterctl

#pragma once

#include "agent/evidence/evidence.hpp"

namespace clusterctl {

using Signatures = std::vector<Signature>;

bool matches(const Signature& signature, std::string_view line);

// The error in the last lines of a program's output. Earlier signatures win over later ones.
LastWords find_last_words(const Strings& lines, const Signatures& signatures);

}  // namespace clusterctl

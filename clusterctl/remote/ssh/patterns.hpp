#pragma once

#include "common/text/strings.hpp"

namespace clusterctl {

// OpenSSH's patterns: "*" and "?" are wild, and a match of one that starts with "!" is a veto.
bool matches_patterns(const std::string& text, const Strings& patterns);

// Applies a setting such as Ciphers to `supported`. It may replace the list, or start with "+"
// (append), "-" (remove) or "^" (prefer). Nothing outside `supported` is ever returned.
Strings choose_algorithms(const Strings& supported, const std::string& setting);

}  // namespace clusterctl

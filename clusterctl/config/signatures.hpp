#pragma once

#include "common/model/signature.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// The text of signatures.yaml, which the build puts into the program.
extern const std::string_view built_in_signatures;

// Throws InputError.
std::vector<Signature> parse_signatures(std::string_view text, const std::string& file);

// Those of `files`, of the user's own configuration, and ours, in that order. A name counts once.
std::vector<Signature> load_signatures(Strings files);

}  // namespace clusterctl

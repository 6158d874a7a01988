#pragma once

#include "clusterctl/ops/playbook/playbook.hpp"

namespace clusterctl {

// Checks its form, but not yet the names that it reads. Throws InputError.
PlaybookStep read_step(const YamlNode& node, bool needs_root);

// Throws InputError, with the likeliest of `known` as its fix.
[[noreturn]] void refuse_key(const YamlNode& entry, const std::string& owner, const Strings& known);

}  // namespace clusterctl

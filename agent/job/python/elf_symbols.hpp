#pragma once

#include "common/text/strings.hpp"

namespace clusterctl {

// Those of `names` that a 64-bit ELF file exports, each with its distance from where the file's
// first byte is mapped.
std::map<std::string, uint64_t> find_exported_symbols(const std::string& path,
                                                      const Strings& names);

}  // namespace clusterctl

#pragma once

#include <string>

namespace clusterctl {

// A small file that a user typed, in UTF-8, without a byte-order mark, and with plain line ends.
// Throws InputError.
std::string read_typed_file(const std::string& path);

}  // namespace clusterctl

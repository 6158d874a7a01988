// Conda's packages hold the path that they are installed at. They are built at a placeholder, and
// each machine puts its own path there.
#pragma once

#include <string>

namespace clusterctl {

// Conda allows 255 characters, and a path must fit in the room that this leaves in a program.
const std::string& prefix_placeholder();

// The file of a package that lists its files with the placeholder, each followed by a NUL.
inline constexpr const char* relocation_list = ".relocate";

// A file with a NUL is binary, and keeps its length: each changed string is padded. Throws Error
// for a prefix that is longer than the placeholder.
std::string relocate(std::string_view content, const std::string& prefix);

}  // namespace clusterctl

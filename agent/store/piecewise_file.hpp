#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace clusterctl {

// Stores one piece of a file that comes in several requests of this connection, in order. The last
// piece gives the file its name, and returns true. It is not synced. Throws Error.
bool store_piece(const std::string& path, int64_t file_bytes, int64_t offset,
                 std::string_view piece);

}  // namespace clusterctl

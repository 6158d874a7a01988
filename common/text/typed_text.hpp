#pragma once

#include <string>
#include <string_view>

namespace clusterctl {

// A file as an editor saved it, in UTF-8 or with a byte-order mark in UTF-16, as UTF-8 with plain
// line ends and no such mark. Bytes that are not UTF-8 stay as they are.
std::string decode_typed_text(std::string_view bytes);

}  // namespace clusterctl

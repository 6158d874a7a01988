#pragma once

#include <string>
#include <string_view>

namespace clusterctl {

// Makes any bytes safe to show on one line of a terminal. Colour and cursor sequences are dropped;
// other control characters and bytes that are not UTF-8 are written as \xNN.
std::string printable(std::string_view bytes);

bool is_utf8(std::string_view bytes);

}  // namespace clusterctl

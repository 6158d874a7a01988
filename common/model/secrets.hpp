#pragma once

#include <cstddef>

namespace clusterctl {

// Hiding a shorter value, such as "1" or "train", would garble the logs and protect nothing.
inline constexpr size_t shortest_hidden_secret = 6;

}  // namespace clusterctl

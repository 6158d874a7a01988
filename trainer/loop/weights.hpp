// Putting a safetensors file's tensors into a network.
#pragma once

#include <string_view>
#include <vector>

#include "trainer/model/network.hpp"

namespace clusterctl::trainer {

enum class OtherHead { refuse, keep_fresh };

// Returns whether the head was loaded too. Throws Error when the file is of another model.
bool load_weights(std::string_view content, const std::vector<NamedTensor>& tensors,
                  OtherHead other_head);

}  // namespace clusterctl::trainer

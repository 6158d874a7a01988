#pragma once

#include "common/model/facts.hpp"

namespace clusterctl {

// Reads the output of `nvidia-smi -q -x`, from driver 352 on. Throws Error if it is something else.
GpuFacts parse_nvidia_xml(std::string_view output);

}  // namespace clusterctl

#pragma once

#include "common/async/loop.hpp"
#include "common/model/facts.hpp"

namespace clusterctl {

// Runs nvidia-smi, abandoning it at the limit, and adds who holds each GPU and which CPUs are near.
Task<GpuFacts> query_gpus(Duration limit);
Task<GpuFacts> query_gpus_and_links(Duration limit);

// Marks those that this value of CUDA_VISIBLE_DEVICES leaves out.
void hide_gpus(std::vector<Gpu>& gpus, const std::string& visible);

}  // namespace clusterctl

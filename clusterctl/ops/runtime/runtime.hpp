// The runtimes that were built or installed with this controller.
#pragma once

#include "common/model/step_requests.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// As its runtime.json has it.
struct Runtime {
  static constexpr bool is_stored = true;
  int format = 0;
  std::string id;
  std::string architecture;
  int cuda_major = 0;  // 0 for CPUs only.
  std::string folder;
};

// The newest CUDA first.
std::vector<Runtime> own_runtimes();

// The command that gives this installation the runtime of that kind, "cpu" or "cuda".
std::string how_to_get_runtime(const std::string& kind);

struct RuntimeChoice {
  Runtime runtime;
  std::string shortfall;  // Why it is for CPUs although the host has GPUs.
};

// `wanted` is "auto", "cpu" or "cuda". Throws Error when none fits.
RuntimeChoice choose_runtime(const std::vector<Runtime>& runtimes, const OsFacts& host,
                             const std::string& wanted);

}  // namespace clusterctl

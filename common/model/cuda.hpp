// What CUDA needs of a host, and how it is told which GPUs to use.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/facts.hpp"

namespace clusterctl {

// A driver's branch, such as 580. Any later minor version of CUDA runs on it too.
constexpr int oldest_driver_for(int cuda_major) {
  return cuda_major >= 13 ? 580 : cuda_major == 12 ? 525 : 450;
}

constexpr bool cuda_supports(int cuda_major, std::string_view architecture) {
  const bool is_before_turing =
      architecture == "Maxwell" || architecture == "Pascal" || architecture == "Volta";
  return architecture != "Kepler" && (cuda_major < 13 || !is_before_turing);
}

inline constexpr const char* visible_devices_variable = "CUDA_VISIBLE_DEVICES";

// The value that selects these of a host's GPUs under CUDA_DEVICE_ORDER=PCI_BUS_ID. Libraries parse
// it, so it holds indices. But CUDA does not count a GPU that is lost or split as nvidia-smi does,
// and then only UUIDs are safe.
inline std::string visible_devices(const std::vector<std::string>& uuids,
                                   const std::vector<Gpu>& all) {
  const bool counts_alike =
      std::ranges::none_of(all, [](const Gpu& gpu) { return gpu.lost || gpu.mig; });
  std::string list;
  for (const std::string& uuid : uuids) {
    const auto gpu = std::ranges::find(all, uuid, &Gpu::uuid);
    list += list.empty() ? "" : ",";
    list += counts_alike && gpu != all.end() ? std::to_string(gpu->index) : uuid;
  }
  return list;
}

}  // namespace clusterctl

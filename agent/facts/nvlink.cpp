#include "agent/facts/nvlink.hpp"

#include <algorithm>

#include "common/text/strings.hpp"

namespace clusterctl {

void add_nvlink_report(std::string_view output, std::vector<Gpu>& gpus) {
  constexpr int64_t max_counted = 1'000'000'000'000;
  GpuLinks* links = nullptr;
  for (const auto& line : split(output, '\n')) {
    const Strings parts = split(trim(line), ':');
    if (line.starts_with("GPU ")) {
      const auto gpu =
          std::ranges::find(gpus, parse_integer(trim(parts[0].substr(3))), &Gpu::index);
      links = gpu == gpus.end() ? nullptr : &gpu->health.links;
    }
    if (links == nullptr || parts.size() < 2 || !parts[0].starts_with("Link ")) continue;
    const int64_t count =
        std::clamp<int64_t>(parse_integer(trim(parts.back())).value_or(0), 0, max_counted);
    if (parts[1].ends_with("GB/s")) ++links->nvlinks_up;
    if (contains(parts[1], "inactive")) ++links->nvlinks_down;
    if (contains(parts[1], "Replay Errors") || contains(parts[1], "Recovery Errors")) {
      links->nvlink_retries += count;
    }
    if (contains(parts[1], "CRC")) links->nvlink_crc_errors += count;
  }
}

}  // namespace clusterctl

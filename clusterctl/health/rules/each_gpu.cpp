#include "clusterctl/health/rules/each_gpu.hpp"

#include <map>

#include "clusterctl/remote/inventory/ranges.hpp"

namespace clusterctl {

void for_each_gpu(HostReport& report, const Finding& finding,
                  const std::function<std::string(const Gpu&)>& describe) {
  std::map<std::string, std::vector<int>> problems;
  for (const Gpu& gpu : report.facts->gpu.gpus) {
    if (const std::string problem = gpu.lost ? "" : describe(gpu); !problem.empty()) {
      problems[problem].push_back(gpu.index);
    }
  }
  for (const auto& [problem, indices] : problems) {
    report.findings.emplace_back(finding).message =
        format_text("GPU{} {}: {}", indices.size() == 1 ? "" : "s", fold_numbers(indices), problem);
  }
}

bool has_server_gpus(const HostFacts& facts) {
  return !facts.gpu.gpus.empty() && facts.gpu.gpus.front().health.memory.ecc == "Enabled";
}

}  // namespace clusterctl

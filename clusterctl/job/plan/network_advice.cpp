#include "clusterctl/job/plan/network_advice.hpp"

#include <cmath>
#include "common/model/models.hpp"

namespace clusterctl {
namespace {

// Slow devices, so that a warning is never a false one: a V100, and a core without AVX-512.
constexpr double resnet50_images_per_gpu_s = 600;
constexpr double resnet50_images_per_core_s = 2;
// Above this, a model too small for two hosts is the cause, and not the link.
constexpr double slow_link_bytes_per_s = 2.5e9 / 8;

}  // namespace

void warn_of_slow_links(Plan& plan, const std::vector<std::optional<double>>& rates) {
  const Variables& options = plan.request.trainer_options;
  const auto option = [&](const char* flag, const char* fallback) {
    return options.contains(flag) ? options.at(flag) : fallback;
  };
  if (!plan.batch_size || options.contains("--feature-extract")) return;
  const ModelInfo& cost = model_named(option("--model", "resnet50"));
  const double work = *plan.batch_size * cost.multiplications /
                      model_named("resnet50").multiplications *
                      std::pow(std::stod(option("--image-size", "224")) / 224, 2);
  const double step_s = work / (plan.on_gpus ? resnet50_images_per_gpu_s
                                             : resnet50_images_per_core_s * plan.hosts[0].threads);
  const auto hosts = static_cast<double>(plan.hosts.size());
  for (size_t i = 0; i < rates.size(); ++i) {
    if (!rates[i] || *rates[i] <= 0 || *rates[i] > slow_link_bytes_per_s) continue;
    const double exchange_s = 4 * cost.parameters * 2 * (hosts - 1) / hosts / *rates[i];
    if (exchange_s <= step_s * plan.ranks / plan.hosts[0].ranks.ranks) continue;
    plan.reports[i].findings.push_back(
        {"network.slow", Severity::warn,
         format_text(
             "at {:.0f} Mb/s, exchanging gradients takes about {:.2g} s a step and computing "
             "about {:.2g} s, so {} hosts would train slower than one",
             *rates[i] / 125e3, exchange_s, step_s, hosts),
         "use one host, a larger --batch-size, or a faster --interface; check --deep finds a slow "
         "host"});
  }
}

}  // namespace clusterctl

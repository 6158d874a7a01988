#include "clusterctl/job/bundles/platform.hpp"

#include <algorithm>

#include "common/model/cuda.hpp"

namespace clusterctl {
namespace {

// A driver runs every minor version of its CUDA.
int newest_cuda(const GpuFacts& facts) {
  const int64_t branch = leading_number(split(facts.driver_version, '.').front()).value_or(0);
  if (branch < oldest_driver_for(12)) return 1108;
  // PyTorch's builds for later versions have no code for these GPUs.
  if (std::ranges::any_of(facts.gpus,
                          [](const Gpu& gpu) { return !cuda_supports(13, gpu.architecture); })) {
    return 1206;
  }
  return branch < oldest_driver_for(13) ? 1209 : 1309;
}

Platform platform_of_host(const HostFacts& facts, bool on_gpus) {
  const Strings glibc = split(facts.environment.glibc_version + ".", '.');
  return {facts.architecture, static_cast<int>(parse_integer(glibc[1]).value_or(0)),
          on_gpus ? newest_cuda(facts.gpu) : 0};
}

}  // namespace

Platform platform_of(const Reports& hosts, bool on_gpus) {
  Platform common = platform_of_host(*hosts.front().facts, on_gpus);
  for (const HostReport& host : hosts) {
    const Platform own = platform_of_host(*host.facts, on_gpus);
    if (own.architecture != common.architecture) continue;
    common.glibc_minor = std::min(common.glibc_minor, own.glibc_minor);
    common.cuda = std::min(common.cuda, own.cuda);
  }
  return common;
}

std::string describe(const Platform& platform) {
  return format_text("{}, glibc 2.{}{}", platform.architecture, platform.glibc_minor,
                     platform.cuda == 0 ? "" : format_text(", CUDA {}", platform.cuda / 100));
}

std::optional<Finding> why_unfit(const Bundle& bundle, const HostReport& host, bool on_gpus) {
  const Platform own = platform_of_host(*host.facts, on_gpus);
  const Platform& built = bundle.platform;
  if (own.architecture != built.architecture || own.glibc_minor < built.glibc_minor) {
    return Finding{"job.platform", Severity::fail,
                   format_text("it has {}, and the job's environment is for {}", describe(own),
                               describe(built)),
                   "leave it out with -x, or give --requirements to build the environment again"};
  }
  if (!on_gpus || bundle.cuda_major <= own.cuda / 100) return std::nullopt;
  return Finding{cuda_check, Severity::fail,
                 format_text("the job's packages need CUDA {}, and its {} with driver {} runs only "
                             "CUDA {}",
                             bundle.cuda_major, host.facts->gpu.gpus.at(0).name,
                             host.facts->gpu.driver_version, own.cuda / 100),
                 "require builds for that CUDA, such as those of PyTorch's cu126 index"};
}

int cuda_major_of(const std::vector<Package>& packages) {
  int64_t major = 0;
  for (const Package& package : packages) {
    if (package.name.starts_with("nvidia_cuda_runtime") || package.name == "cuda-cudart")
      major = std::max(major, parse_integer(split(package.version, '.').front()).value_or(0));
  }
  return static_cast<int>(major);
}

}  // namespace clusterctl

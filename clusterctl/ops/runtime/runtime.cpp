#include "clusterctl/ops/runtime/runtime.hpp"

#include <algorithm>

#include "common/model/cuda.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"
#include "common/wire/codec_definition.hpp"

namespace clusterctl {

template <>
inline constexpr auto stored_keys<Runtime> =
    std::tuple(Key{"format", &Runtime::format}, Key{"id", &Runtime::id},
               Key{"architecture", &Runtime::architecture}, Key{"cuda_major", &Runtime::cuda_major},
               Key{"folder", &Runtime::folder});

namespace {

constexpr int runtime_format = 1;

// Empty if it can.
std::string why_unhealthy(const GpuFacts& gpu, int cuda_major) {
  if (gpu.gpus.empty()) return "no NVIDIA driver answers; see clusterctl bootstrap nvidia-driver";
  const int64_t branch = parse_integer(split(gpu.driver_version, '.').front()).value_or(0);
  if (branch < oldest_driver_for(cuda_major)) {
    return format_text("CUDA {} needs driver {} or later, and it has {}", cuda_major,
                       oldest_driver_for(cuda_major), gpu.driver_version);
  }
  for (const Gpu& one : gpu.gpus) {
    if (!cuda_supports(cuda_major, one.architecture)) {
      return format_text("CUDA {} does not support its {}", cuda_major, one.name);
    }
  }
  return {};
}

}  // namespace

std::vector<Runtime> own_runtimes() {
  const std::string root = parent_folder(parent_folder(own_program_path()));
  const std::string installed = root + "/lib/clusterctl/runtime/";
  const std::string parent = is_folder(installed) ? installed : root + "/runtime/";
  std::vector<Runtime> runtimes;
  for (const auto& name : list_folder(parent)) {
    const auto text = read_file(parent + name + "/runtime.json");
    if (!text || name.ends_with(".draft")) continue;
    Runtime runtime;
    try {
      runtime = Codec<Runtime>::decode(*text);
    } catch (const Error&) {
      continue;  // `bootstrap` then says to build it.
    }
    runtime.folder = parent + name;
    if (runtime.format == runtime_format) runtimes.push_back(std::move(runtime));
  }
  std::ranges::stable_sort(runtimes, std::greater<>(), &Runtime::cuda_major);
  return runtimes;
}

std::string how_to_get_runtime(const std::string& kind) {
  const std::string root = parent_folder(parent_folder(own_program_path()));
  if (is_file(root + "/build.ninja"))
    return "run " +
           shell_line({parent_folder(root) + "/dev", kind == "cuda" ? "build-cuda" : "build"});
  const std::string archive =
      format_text("clusterctl-{}-runtime-{}-x86_64.tar.zst", CLUSTERCTL_VERSION, kind);
  return format_text("run {}, with that archive of ./dev package",
                     shell_line({"tar", "-C", root, "--strip-components=1", "-xf", archive}));
}

RuntimeChoice choose_runtime(const std::vector<Runtime>& runtimes, const OsFacts& host,
                             const std::string& wanted) {
  const bool has_gpus = !host.gpu.gpus.empty() || host.gpu.pci_devices > 0;
  std::string shortfall =
      has_gpus && wanted == "auto"
          ? format_text("this clusterctl has no CUDA runtime; {}", how_to_get_runtime("cuda"))
          : "";
  for (const Runtime& runtime : runtimes) {
    if (runtime.architecture != host.architecture) continue;
    if (runtime.cuda_major == 0) {
      if (wanted != "cuda") return {runtime, shortfall};
    } else if (wanted == "cuda") {
      return {runtime};
    } else if (wanted == "auto" && has_gpus) {
      shortfall = why_unhealthy(host.gpu, runtime.cuda_major);
      if (shortfall.empty()) return {runtime};
    }
  }
  throw Error(format_text("this clusterctl has no {}runtime for {}",
                          wanted == "cuda" ? "CUDA " : "", host.architecture),
              how_to_get_runtime(wanted == "cuda" ? "cuda" : "cpu"));
}

}  // namespace clusterctl

#include <unistd.h>

#include "agent/environment/network_setup.hpp"
#include "agent/facts/machine.hpp"
#include "agent/health/health.hpp"
#include "common/os/files.hpp"

namespace clusterctl {
namespace {

// Each slows every kernel or hooks into it, and is meant for a moment's debugging.
constexpr std::array harmful_variables = {"CUDA_LAUNCH_BLOCKING",
                                          "CUDA_PROFILE",
                                          "COMPUTE_PROFILE",
                                          "CUDA_INJECTION32_PATH",
                                          "CUDA_INJECTION64_PATH",
                                          "NSIGHT_CUDA_DEBUGGER",
                                          "CUDA_ENABLE_COREDUMP_ON_EXCEPTION",
                                          "CUDA_DEVICE_WAITS_ON_EXCEPTION"};

Strings missing_driver_libraries(const std::string& root, const Variables& variables) {
  const auto path = variables.find("LD_LIBRARY_PATH");
  Strings folders = split(path == variables.end() ? "" : path->second, ':');
  folders.insert(folders.end(), {"/usr/lib64", "/usr/lib"});
  const std::string known = loadable_libraries(root, folders);
  Strings missing = {"libcuda.so.1", "libnvidia-ml.so.1"};
  std::erase_if(missing, [&](const std::string& name) { return contains(known, "/" + name); });
  return missing;
}

}  // namespace

Software read_software(const std::string& root, const HostHealth& health,
                       const Variables& variables) {
  const std::string driver = read_value(root + "/proc/driver/nvidia/version");
  Software software{.has_nvidia_module = !driver.empty(),
                    .has_open_module = contains(driver, "Open Kernel Module"),
                    .has_nouveau = !glob_paths(root + "/sys/bus/pci/drivers/nouveau/0*").empty(),
                    .has_peer_memory = is_folder(root + "/sys/module/nvidia_peermem") ||
                                       is_folder(root + "/sys/module/nv_peer_mem")};
  if (!driver.empty()) software.missing_libraries = missing_driver_libraries(root, variables);

  Strings devices = glob_paths(root + "/dev/infiniband/uverbs*");
  if (devices.empty() && !health.rdma_ports.empty()) devices = {root + "/dev/infiniband/uverbs0"};
  if (!driver.empty()) devices.push_back(root + "/dev/nvidiactl");
  for (const auto& device : devices) {
    if (::access(device.c_str(), R_OK | W_OK) == 0) continue;
    software.forbidden_devices.push_back(device.substr(root.size()));
  }
  for (const char* name : harmful_variables) {
    const auto set = variables.find(name);
    if (set == variables.end() || set->second.empty() || set->second == "0") continue;
    software.harmful_variables.emplace_back(name);
  }
  return software;
}

}  // namespace clusterctl

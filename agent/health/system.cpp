// The machine as a whole, and its limits.
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/facts/machine.hpp"
#include "agent/facts/os_facts.hpp"
#include "agent/facts/pci.hpp"
#include "agent/health/health.hpp"
#include "common/os/files.hpp"

namespace clusterctl {
namespace {

int percent_of(Count part, Count whole) {
  return part && whole > 0
             ? static_cast<int>(100.0 * static_cast<double>(*part) / static_cast<double>(*whole))
             : 0;
}

int64_t sum_of_files(const std::string& pattern) {
  int64_t sum = 0;
  for (const auto& path : glob_paths(pattern)) sum += leading_number(read_value(path)).value_or(0);
  return sum;
}

void read_cpu(const std::string& root, HostHealth& health) {
  // The first processor's part is enough, and the whole takes long on a large machine.
  for (const auto& line : split(read_file(root + "/proc/cpuinfo", 4096).value_or(""), '\n')) {
    if (line.starts_with("model name")) health.cpu_model = trim(line.substr(line.find(':') + 1));
    if (line.starts_with("flags") && contains(line, " hypervisor")) health.is_virtual = true;
  }
}

// In a child, because a seccomp filter may kill instead of refusing.
bool may_read_processes() {
  if (labelled_value("/proc/self/status", "Seccomp:") != "2") return true;
  const pid_t child = ::fork();
  if (child == 0) {
    char bytes[2] = {};
    const iovec to{bytes, 1};
    const iovec from{bytes + 1, 1};
    ::_exit(::process_vm_readv(::getpid(), &to, 1, &from, 1, 0) == 1 ? 0 : 1);
  }
  int status = 0;
  return child < 0 || TEMP_FAILURE_RETRY(::waitpid(child, &status, 0)) < 0 || status == 0;
}

Count as_count(rlim_t limit) {
  return limit == RLIM_INFINITY ? Count() : static_cast<int64_t>(limit);
}

}  // namespace

void read_system(const std::string& root, HostHealth& health) {
  const OsFacts release = read_os_release();
  health.system = trim(release.os + " " + release.os_version);
  health.kernel = read_value(root + "/proc/sys/kernel/osrelease");
  health.bios = read_value(root + "/sys/class/dmi/id/bios_version");
  health.has_systemd = is_folder(root + "/run/systemd/system");
  read_cpu(root, health);
  const PciCensus census = count_pci_devices(root);
  health.nvswitches = census.nvswitches;
  health.efa_devices = census.efa_devices;
  health.nvme_drives = static_cast<int>(list_folder(root + "/sys/class/nvme").size());
  health.available_mib = meminfo_mib(root, "MemAvailable:");
  health.swap_mib = meminfo_mib(root, "SwapTotal:").value_or(0);
  health.memory_errors = sum_of_files(root + "/sys/devices/system/edac/mc/mc*/ce_count");
  health.fatal_memory_errors = sum_of_files(root + "/sys/devices/system/edac/mc/mc*/ue_count");

  // "0.52 0.58 0.59 2/1187 4242", where 1187 counts the threads.
  const Strings load = words(read_value(root + "/proc/loadavg"));
  if (load.size() >= 4) {
    health.load = std::strtod(load[1].c_str(), nullptr);
    health.tasks_percent = percent_of(parse_integer(split(load[3], '/').back()),
                                      parse_integer(read_value(root + "/proc/sys/kernel/pid_max")));
  }
  const Strings handles = words(read_value(root + "/proc/sys/fs/file-nr"));
  if (handles.size() == 3) {
    health.handles_percent = percent_of(parse_integer(handles[0]), parse_integer(handles[2]));
  }
}

// Ranks descend from this process, so these are theirs, whatever limits.conf says.
void read_own_limits(HostHealth& health) {
  rlimit limit{};
  ::getrlimit(RLIMIT_MEMLOCK, &limit);
  health.memlock_bytes = as_count(limit.rlim_cur);
  ::getrlimit(RLIMIT_NOFILE, &limit);
  health.open_files = as_count(limit.rlim_max);
  health.may_read_processes = may_read_processes();
}

}  // namespace clusterctl

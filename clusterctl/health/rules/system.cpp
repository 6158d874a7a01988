// The host's memory, and the limits of its kernel.
#include "clusterctl/health/rules/checks.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

constexpr int64_t min_available_mib = 100;
constexpr int64_t max_corrected_errors = 9;
constexpr int64_t min_open_files = 4096;
constexpr int max_zombies = 1000;
constexpr int high_percent = 80;
constexpr int critical_percent = 95;

}  // namespace

void check_system(HostReport& report) {
  const HostHealth& health = report.facts->health;
  const auto add = [&](const char* check, bool fails, std::string message, const char* fix) {
    report.findings.push_back(
        {check, fails ? Severity::fail : Severity::warn, std::move(message), fix});
  };
  if (health.available_mib && *health.available_mib < min_available_mib) {
    add("host.memory", false,
        format_text("{} MiB of memory is available, under {}", *health.available_mib,
                    min_available_mib),
        "stop the processes that use it");
  }
  if (health.fatal_memory_errors > 0 || health.memory_errors > max_corrected_errors) {
    add("host.memory_errors", health.fatal_memory_errors > 0,
        format_text(
            "its memory has had {} uncorrected and {} corrected errors, and the limits are 0 "
            "and {}",
            health.fatal_memory_errors, health.memory_errors, max_corrected_errors),
        "find the DIMM with edac-util -v, and have it replaced");
  }
  if (health.open_files && *health.open_files < min_open_files) {
    add("host.open_files", false,
        format_text("a rank may open {} files, under {}", *health.open_files, min_open_files),
        "run clusterctl bootstrap tuning");
  }
  if (health.handles_percent >= high_percent) {
    add("host.handles", health.handles_percent >= critical_percent,
        format_text("{}% of the system's file handles are in use", health.handles_percent),
        "find what leaks them with lsof, or raise fs.file-max");
  }
  if (health.tasks_percent >= high_percent || health.zombies >= max_zombies) {
    add("host.processes", health.tasks_percent >= critical_percent,
        format_text("{}% of the process ids are in use, {} by zombies", health.tasks_percent,
                    health.zombies),
        "find their parent with ps, or raise kernel.pid_max");
  }
  if (!health.may_read_processes) {
    add("mpi.single_copy", false,
        "process_vm_readv is denied, so MPI copies twice between its ranks here",
        "jobs work around it; to allow the call, give the container --cap-add SYS_PTRACE");
  }
}

}  // namespace clusterctl

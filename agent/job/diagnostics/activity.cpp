#include "agent/job/diagnostics/activity.hpp"

#include <sys/syscall.h>

#include <cstring>

#include "common/os/files.hpp"

namespace clusterctl {
namespace {

// "running", or the number of the system call and then its arguments.
Strings system_call_of(pid_t process) {
  return words(read_file(format_text("/proc/{}/syscall", process), 256).value_or(""));
}

Activity of_call(const Strings& call) {
  switch (parse_integer(call[0]).value_or(-1)) {
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_rt_sigsuspend:
      return Activity::sleeping;
    case SYS_pselect6:  // Older Pythons sleep by watching no descriptor.
      return call.size() > 1 && call[1] == "0x0" ? Activity::sleeping : Activity::reading;
    case SYS_futex:
      return Activity::locked;
    case SYS_read:
    case SYS_recvfrom:
    case SYS_recvmsg:
      return Activity::reading;
    default:
      return call[0] == "running" ? Activity::running : Activity::unknown;
  }
}

}  // namespace

std::optional<ProgressRecord> read_progress_record(const std::string& path) {
  const std::string bytes = read_file(path, sizeof(ProgressRecord)).value_or("");
  if (bytes.size() < offsetof(ProgressRecord, phase)) return std::nullopt;
  ProgressRecord record;
  std::memcpy(static_cast<void*>(&record), bytes.data(), bytes.size());
  const bool is_valid = record.mark == ProgressRecord::format &&
                        record.phase <= TrainerPhase::checkpoint &&
                        record.collective <= TrainerCollective::all_gather;
  return is_valid ? std::optional(record) : std::nullopt;
}

Activity activity_of(pid_t process, const ProcessTree& tree) {
  for (const Process& member : descendants_of(process, tree)) {
    if (member.state == 'T') return Activity::stopped;
  }
  while (true) {
    const char state = read_process(process).state;
    if (state == 'T' || state == 't') return Activity::stopped;
    if (state == 'D') return Activity::in_kernel;
    if (state == 'R') return Activity::running;
    const Strings call = system_call_of(process);
    if (call.empty()) return Activity::unknown;
    const auto number = parse_integer(call[0]);
    const auto child = tree.find(process);
    if ((number != SYS_wait4 && number != SYS_waitid) || child == tree.end()) return of_call(call);
    process = child->second.pid;
  }
}

}  // namespace clusterctl

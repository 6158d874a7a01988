#include "agent/job/diagnostics/oom_watch.hpp"

#include "common/os/files.hpp"

namespace clusterctl {
namespace {

const std::string cgroups = "/sys/fs/cgroup";

std::optional<int64_t> kills_in(const std::string& path) {
  for (const auto& line : split(read_file(path).value_or(""), '\n')) {
    if (line.starts_with("oom_kill ")) return parse_integer(words(line).back());
  }
  return std::nullopt;
}

}  // namespace

// Each line is "number:controllers:path". Version 2 has one, without controllers.
OomWatch::OomWatch() {
  for (const auto& line : split(read_file("/proc/self/cgroup").value_or(""), '\n')) {
    const Strings fields = split(line, ':');
    if (fields.size() != 3 || is_version_1_ || (!fields[1].empty() && fields[1] != "memory")) {
      continue;
    }
    is_version_1_ = !fields[1].empty();
    cgroup_ = cgroups + (is_version_1_ ? "/memory" : "") + fields[2];
  }
  earlier_.fill(read_counts());
}

void OomWatch::tick() {
  earlier_ = {earlier_[1], read_counts()};
}

OomWatch::Counts OomWatch::read_counts() const {
  return {kills_in(cgroup_ + (is_version_1_ ? "/memory.oom_control" : "/memory.events")),
          kills_in("/proc/vmstat").value_or(0)};
}

// The lowest of this cgroup and those above it. Version 1 shows a huge number for none.
std::optional<int64_t> OomWatch::memory_limit() const {
  constexpr int64_t none = int64_t{1} << 60;
  int64_t lowest = none;
  for (std::string folder = cgroup_; folder.starts_with(cgroups); folder = parent_folder(folder)) {
    const auto text =
        read_file(folder + (is_version_1_ ? "/memory.limit_in_bytes" : "/memory.max"));
    lowest = std::min(lowest, parse_integer(trim(text.value_or(""))).value_or(none));
  }
  return lowest < none ? std::optional(lowest) : std::nullopt;
}

std::optional<ErrorTail> OomWatch::recent_kill() const {
  const Counts now = read_counts();
  const Counts& before = earlier_[0];
  // The host's count includes other users' processes, so it serves only where ours is unknown.
  if (now.in_cgroup ? now.in_cgroup <= before.in_cgroup : now.on_host <= before.on_host) {
    return std::nullopt;
  }
  ErrorTail words{.text = "out of memory: the kernel's OOM killer ended a process",
                  .is_error = true,
                  .fix = "use fewer ranks or data workers on that host, or smaller batches",
                  .signature = "memory.oom_kill",
                  .fault = Fault::rank};
  if (const auto limit = memory_limit()) {
    words.text += format_text(", in a cgroup that is limited to {}", size_text(*limit));
    words.fix = "raise that limit, or " + words.fix;
  }
  return words;
}

}  // namespace clusterctl

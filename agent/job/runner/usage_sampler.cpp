#include "agent/job/runner/usage_sampler.hpp"

#include "agent/facts/machine.hpp"
#include "agent/job/diagnostics/usage_log.hpp"
#include "agent/store/usage_files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

constexpr Duration period = 10s;
constexpr Duration query_limit = 20s;
// A query that hangs in the driver cannot be killed, so they would pile up.
constexpr int max_timeouts = 3;

struct Counters {
  Deadline time = Clock::now();
  CpuTicks ticks = read_cpu_ticks();
  int64_t received = 0;
  int64_t sent = 0;
};

// A container's /sys may not be the host's, but it shares this file.
Counters read_counters(const std::string& interface) {
  Counters counters;
  for (const auto& line : split(read_file("/proc/net/dev").value_or(""), '\n')) {
    const size_t colon = line.rfind(':');
    const Strings fields = words(line.substr(colon + 1));
    if (trim(line.substr(0, colon)) != interface || fields.size() < 9) continue;
    counters.received = parse_integer(fields[0]).value_or(0);
    counters.sent = parse_integer(fields[8]).value_or(0);
  }
  return counters;
}

// The whole report of nvidia-smi takes it a second or more with eight GPUs.
Task<> sample_gpus(Strings uuids, UsageSample& sample, std::vector<int>& indices, int& timeouts) {
  const Command query{.arguments = {find_program("nvidia-smi", variable("PATH")),
                                    "--query-gpu=uuid,index,utilization.gpu,memory.used",
                                    "--format=csv,noheader,nounits"}};
  std::map<std::string, Strings> rows;
  try {
    const Captured run = co_await capture(query, query_limit);
    for (const auto& line : split(run.output, '\n')) rows[split(line, ',')[0]] = split(line, ',');
    timeouts = 0;
  } catch (const Timeout&) {
    ++timeouts;
    co_return;
  } catch (const Error&) {
    co_return;
  }
  std::vector<GpuUsage> gpus;
  for (const auto& uuid : uuids) {
    Strings& row = rows[uuid];
    row.resize(4);
    const auto percent = parse_integer(trim(row[2]));
    if (!percent) co_return;  // As under MIG.
    indices.push_back(static_cast<int>(parse_integer(trim(row[1])).value_or(0)));
    gpus.push_back({static_cast<double>(*percent),
                    static_cast<double>(parse_integer(trim(row[3])).value_or(0))});
  }
  sample.gpus = std::move(gpus);
}

UsageSample sample_between(const Counters& before, const Counters& now) {
  const double seconds = std::chrono::duration<double>(now.time - before.time).count();
  const auto rate = [&](int64_t bytes) {
    return static_cast<double>(std::max<int64_t>(0, bytes)) / seconds;
  };
  const int64_t used_mib =
      meminfo_mib("", "MemTotal:").value_or(0) - meminfo_mib("", "MemAvailable:").value_or(0);
  return {
      .end_us = wall_clock_us(),
      .seconds = seconds,
      .cpu_percent = static_cast<double>(now.ticks.busy_percent_since(before.ticks).value_or(0)),
      .memory_mib = static_cast<double>(used_mib),
      .received_rate = rate(now.received - before.received),
      .sent_rate = rate(now.sent - before.sent)};
}

}  // namespace

Task<> sample_usage(const SlotContext& slot, std::string folder) {
  UsageLog log(slot.job.attempt, slot.job.hosts.at(slot.index).name);
  Counters before = read_counters(slot.host.interface);
  for (int timeouts = 0;;) {
    co_await sleep_for(period);
    const Counters now = read_counters(slot.host.interface);
    UsageSample sample = sample_between(std::exchange(before, now), now);
    std::vector<int> indices;
    if (!slot.host.gpu_uuids.empty() && timeouts < max_timeouts)
      co_await sample_gpus(slot.host.gpu_uuids, sample, indices, timeouts);
    log.add(std::move(sample), indices);
    const std::function<void()> store = [folder, log] {
      store_usage(folder, log.history(), log.totals());
    };
    co_await run_blocking(store);
  }
}

}  // namespace clusterctl

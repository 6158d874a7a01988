#include "agent/facts/gpus.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "agent/facts/machine.hpp"
#include "agent/facts/nvidia_xml.hpp"
#include "agent/facts/nvlink.hpp"
#include "agent/facts/pci.hpp"
#include "agent/link/local_socket.hpp"
#include "common/async/child.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

const std::string pci_folder = "/sys/bus/pci/devices/";

void add_local_knowledge(Gpu& gpu) {
  // nvidia-smi pads the domain to eight digits, and sysfs to four.
  constexpr size_t sysfs_length = std::string_view("0000:00:00.0").size();
  if (gpu.bus_id.size() >= sysfs_length) {
    const std::string device = lower(gpu.bus_id.substr(gpu.bus_id.size() - sysfs_length));
    gpu.near_cpus = parse_cpu_list(read_value(pci_folder + device + "/local_cpulist"));
  }
  if (const auto holder = holder_of(gpu_socket_name(gpu.uuid)))
    gpu.reserved_by = user_name(*holder);
  for (auto& process : gpu.processes) {
    struct stat folder{};
    if (::stat(format_text("/proc/{}", process.pid).c_str(), &folder) == 0) {
      process.user = user_name(folder.st_uid);
    }
  }
}

GpuFacts interpret(const Captured& run) {
  GpuFacts facts;
  try {
    facts = parse_nvidia_xml(run.output);
  } catch (const Error& error) {
    const std::string said = split(trim(run.output + run.error_output), '\n').front();
    facts.query = GpuQuery::failed;
    facts.error = run.status.ok() ? error.what() : last_line(said);
    if (facts.error.empty()) facts.error = "it " + run.status.describe();
    return facts;
  }
  if (!run.status.ok()) {
    const std::string said = last_line(run.error_output);
    facts.error = "it " + run.status.describe() + (said.empty() ? "" : ": " + said);
  }
  return facts;
}

// The report has no word of NVLink. Without an answer, its links just stay unknown.
Task<> ask_about_nvlink(std::string flag, Duration limit, std::vector<Gpu>& gpus) {
  const Command query{.arguments = {find_program("nvidia-smi", variable("PATH")), "nvlink", flag}};
  try {
    const Captured run = co_await capture(query, limit);
    add_nvlink_report(run.output, gpus);
  } catch (const Error&) {
    co_return;
  }
}

}  // namespace

void hide_gpus(std::vector<Gpu>& gpus, const std::string& visible) {
  for (Gpu& gpu : gpus) gpu.hidden_by = "CUDA_VISIBLE_DEVICES=" + visible;
  for (const auto& entry : split(visible, ',')) {
    const std::string_view name = trim(entry);
    const auto named = std::ranges::find_if(gpus, [&](const Gpu& gpu) {
      return name.starts_with("GPU-") ? gpu.uuid.starts_with(name)
                                      : parse_integer(name) == gpu.index;
    });
    if (named == gpus.end()) break;  // As CUDA does, so "-1" hides all that follow.
    named->hidden_by.clear();
  }
}

Task<GpuFacts> query_gpus_and_links(Duration limit) {
  const Deadline deadline = after(limit);
  GpuFacts facts = co_await query_gpus(limit);
  const auto time_left = duration_cast<Duration>(deadline - Clock::now());
  TaskGroup queries;
  for (const char* flag : {"-s", "-e"}) {
    if (facts.gpus.size() > 1) queries.spawn(ask_about_nvlink(flag, time_left, facts.gpus));
  }
  co_await queries.join();
  co_return facts;
}

Task<GpuFacts> query_gpus(Duration limit) {
  GpuFacts facts;
  const Command query{.arguments = {find_program("nvidia-smi", variable("PATH")), "-q", "-x"}};
  try {
    if (!query.arguments[0].empty()) facts = interpret(co_await capture(query, limit));
  } catch (const Timeout&) {
    facts.query = GpuQuery::hung;
    facts.error = format_text("no answer in {} s", in_seconds(limit));
  } catch (const Error& error) {
    facts.query = GpuQuery::failed;
    facts.error = error.what();
  }
  const PciCensus census = count_pci_devices("");
  facts.pci_devices = census.gpus;
  facts.has_pre_turing_device = census.has_pre_turing_gpu;
  for (auto& gpu : facts.gpus) add_local_knowledge(gpu);
  co_return facts;
}

}  // namespace clusterctl

#include "agent/store/usage_files.hpp"

#include <fstream>

#include "agent/store/layout.hpp"
#include "common/model/job.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"
#include "common/wire/codec.hpp"

namespace clusterctl {
namespace {

constexpr const char* history_name = "/usage.json";
constexpr const char* totals_name = "/gpu-totals.json";
// So that a reply fits in one frame.
constexpr size_t max_samples = 20'000;
constexpr int64_t max_losses = 2000;

// By attempt.
std::map<int, std::string> own_runner_folders(const std::string& job_id) {
  std::map<int, std::string> folders;
  for (const auto& store : job_stores()) {
    for (const int attempt : attempts_in(store + "/" + job_id)) {
      const std::string parent = run_name(store + "/" + job_id, attempt);
      for (const auto& name : list_folder(parent)) {
        if (name.starts_with("host-") && written_here(name)) folders[attempt] = parent + "/" + name;
      }
    }
  }
  return folders;
}

template <class Stored>
std::optional<Stored> decode_or_skip(std::string_view text) {
  try {
    return text.empty() ? std::nullopt : std::optional(Codec<Stored>::decode(text));
  } catch (const Error&) {
    return std::nullopt;
  }
}

// About one line in each `stride` bytes, so that a long run's file is not read whole.
void add_losses(const std::string& path, int attempt, int64_t stride,
                std::vector<LossPoint>& losses) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const auto progress = decode_or_skip<Progress>(line);
    if (progress && progress->loss) losses.push_back({attempt, progress->step, *progress->loss});
    if (stride > std::ssize(line))
      std::getline(file.seekg(stride - std::ssize(line), std::ios::cur), line);
  }
}

}  // namespace

void store_usage(const std::string& folder, const UsageHistory& history, const GpuTotals& totals) {
  try {
    replace_file(folder + history_name, Codec<UsageHistory>::encode(history) + "\n");
    if (totals.gpu_seconds > 0)
      replace_file(folder + totals_name, Codec<GpuTotals>::encode(totals) + "\n");
  } catch (const Error&) {
    return;
  }
}

std::vector<GpuTotals> read_gpu_totals(const std::string& job_id) {
  std::vector<GpuTotals> all;
  for (const auto& [attempt, folder] : own_runner_folders(job_id)) {
    auto totals = decode_or_skip<GpuTotals>(read_file(folder + totals_name).value_or(""));
    if (totals && totals->format == GpuTotals().format) all.push_back(std::move(*totals));
  }
  return all;
}

HostUsage read_usage(const ReadUsage& request) {
  HostUsage usage{.now_us = wall_clock_us()};
  const auto folders = own_runner_folders(request.job_id);
  int64_t metrics_bytes = 0;
  for (const auto& [attempt, folder] : folders)
    metrics_bytes += std::max<int64_t>(0, examine_file(metrics_path(folder)).bytes);
  for (const auto& [attempt, folder] : folders) {
    add_losses(metrics_path(folder), attempt, metrics_bytes / max_losses, usage.losses);
    auto history = decode_or_skip<UsageHistory>(read_file(folder + history_name).value_or(""));
    if (!history) continue;
    if (history->format != UsageHistory().format)
      throw Error("a later clusterctl stored its samples", "upgrade this one");
    const size_t stride = 1 + history->samples.size() * folders.size() / max_samples;
    std::erase_if(history->samples,
                  [&, i = size_t{0}](const auto&) mutable { return i++ % stride != 0; });
    usage.histories.push_back(std::move(*history));
  }
  return usage;
}

}  // namespace clusterctl

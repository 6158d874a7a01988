#include "agent/job/runner/rank.hpp"

#include "agent/job/diagnostics/activity.hpp"
#include "agent/job/python/hook.hpp"
#include "agent/store/layout.hpp"
#include "common/os/files.hpp"

namespace clusterctl {

Rank::Rank(int number, Command command, const StartRunner& start, const std::string& folder,
           const std::string& temp_dirs)
    : number_(number),
      signatures_(start.signatures),
      progress_path_(format_text("{}/progress-{}", temp_dirs, number)),
      log_(log_path(folder, number), start.job.request.log_cap_mib, start.secrets) {
  const Fd output = log_.open_pipe();
  command.output = command.errors = output.get();
  // At a shutdown systemd sends it right after SIGTERM, and it would cut the last save short.
  command.ignores_sighup = true;
  (*command.variables)[progress_variable] = progress_path_;
  if (start.host.expects_rdma) {
    nccl_.emplace(format_text("{}/nccl-{}", temp_dirs, number), *command.variables, log_);
  }
  child_.emplace(command);
}

Task<ExitStatus> Rank::wait() {
  const ExitStatus status = co_await child_->wait();
  is_running_ = false;
  co_return status;
}

Task<ErrorTail> Rank::error_tail() {
  co_await log_.catch_up();
  co_return find_error_tail(log_.last_lines(), signatures_);
}

void Rank::add_to(ProgressStats& progress_stats) const {
  progress_stats.lines += log_.new_lines();
  progress_stats.touches += examine_file(progress_path_).modified_us / 1000;
  progress_stats.dropped_log_bytes += log_.dropped_bytes();
  progress_stats.nccl_uses_sockets |= nccl_ && nccl_->uses_sockets();
  progress_stats.runs_pytorch |= is_file(progress_path_ + ".pytorch");
  progress_stats.has_met_peers |= is_file(progress_path_ + ".met");
  if (const auto progress_record = read_progress_record(progress_path_)) {
    progress_stats.timings.push_back(
        {number_, progress_record->steps, progress_record->own_seconds});
  }
  for (const auto& [pid, report] : read_collective_reports(progress_path_)) {
    progress_stats.quiet_work += report.completed;
    progress_stats.timings.push_back({report.rank, report.samples,
                                      static_cast<double>(report.samples - report.waiting_samples),
                                      report.ranks});
  }
}

RankProcess Rank::process(bool is_per_node) const {
  return {number_, child_->pid(), progress_path_, is_per_node};
}

LiveRank Rank::as_live_rank() const {
  LiveRank live_rank{.rank = number_,
                     .activity = activity_of(child_->pid(), read_process_tree()),
                     .lines = log_.new_lines(),
                     .words = find_error_tail(log_.last_lines(), signatures_)};
  if (const auto progress_record = read_progress_record(progress_path_))
    live_rank.waits_for_peers = progress_record->waits_for_peers > 0;
  return live_rank;
}

}  // namespace clusterctl

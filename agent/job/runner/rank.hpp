#pragma once

#include "agent/job/diagnostics/error_tail.hpp"
#include "agent/job/diagnostics/rank_stacks.hpp"
#include "agent/job/runner/nccl_log.hpp"
#include "agent/link/messages.hpp"
#include "agent/store/log_writer.hpp"
#include "common/async/child.hpp"
#include "common/model/job_requests.hpp"

namespace clusterctl {

// One rank's process, its log and its progress file.
class Rank {
public:
  // Starts it, or throws Error. `folder` takes its log, and `temp_dirs` its progress file.
  Rank(int number, Command command, const StartRunner& start, const std::string& folder,
       const std::string& temp_dirs);

  int number() const { return number_; }
  bool is_running() const { return is_running_; }
  Task<ExitStatus> wait();
  // Then takes in the last of its output.
  Task<ErrorTail> error_tail();

  void add_to(ProgressStats& progress_stats) const;
  RankProcess process(bool is_per_node) const;
  LiveRank as_live_rank() const;

private:
  int number_;
  const Signatures& signatures_;
  std::string progress_path_;
  LogWriter log_;
  std::optional<NcclLog> nccl_;
  std::optional<Child> child_;
  bool is_running_ = true;
};

}  // namespace clusterctl

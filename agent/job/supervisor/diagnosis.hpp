#pragma once

#include <map>

#include "agent/job/supervisor/hang_analysis.hpp"
#include "agent/link/messages.hpp"

namespace clusterctl {

// The likeliest first. Among equals, the first to be reported counts.
enum class FailureClass {
  host,
  kernel,
  hang,
  rank_signal,
  launcher_signal,
  known_error,
  rank_exit,
  launcher_exit,
  victim,
  none
};

struct Diagnosis {
  Cause cause;
  std::optional<int> unhealthy_host;  // Its place in the job.
  std::optional<int> suspect_host;    // Worth a spare, if there is one.
  std::string why_final;  // Why a restart would meet the same end; empty if it might not.
};

// Gathers what the runners say about a failure, and picks the cause from among its victims.
class FailureAnalyzer {
public:
  explicit FailureAnalyzer(Job job) : job_(std::move(job)) {}

  void add(int index, FailureClass failure_class, Cause cause);
  void add_hang();
  // Returns whose fault a failed rank's end seems to be.
  FailureClass add_rank_end(const RunnerEvent& report);
  void add_diagnostics(const RunnerEvent& report);

  Diagnosis conclude() const;

private:
  struct Candidate {
    FailureClass failure_class = FailureClass::none;
    int index = 0;
    Cause cause;
    std::optional<Fault> fault;
  };
  void weigh(Candidate candidate);
  Candidate with_kernel_event(int index, const KernelEvent& event) const;
  Candidate with_culprit(Candidate candidate) const;
  bool every_rank_repeats(const Cause& cause) const;
  bool is_repeated_by_one_host(const Cause& cause) const;
  int host_of(int rank) const;

  Job job_;
  Candidate best_;
  std::map<int, Cause> failed_ranks_;
  std::map<int, std::string> errors_;  // By rank, without what differs from rank to rank.
  std::optional<std::pair<int, KernelEvent>> kernel_;
  HangSnapshot hang_snapshot_;
};

}  // namespace clusterctl

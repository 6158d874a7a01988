#pragma once

#include <map>

#include "agent/link/messages.hpp"
#include "agent/supervisor/suspect.hpp"

namespace clusterctl {

// The likeliest first. Among equals, the first to be reported counts.
enum class Blame {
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

struct Verdict {
  Cause cause;
  std::optional<int> sick_host;  // Its place in the job.
  std::string why_final;         // Why a restart would meet the same end; empty if it might not.
};

// Gathers what the keepers say about a failure, and picks the cause from among its victims.
class Inquiry {
public:
  explicit Inquiry(Job job) : job_(std::move(job)) {}

  void add(int index, Blame blame, Cause cause);
  void add_hang();
  // Returns whose fault a failed rank's end seems to be.
  Blame add_rank_end(const Report& report);
  void add_aftermath(const Report& report);

  Verdict conclude() const;

private:
  struct Lead {
    Blame blame = Blame::none;
    int index = 0;
    Cause cause;
    std::optional<Fault> fault;
  };
  void weigh(Lead lead);
  Lead with_kernel_event(int index, const KernelEvent& event) const;
  Lead with_suspect(Lead lead) const;
  bool every_rank_repeats(const Cause& cause) const;
  int host_of(int rank) const;

  Job job_;
  Lead best_;
  std::map<int, Cause> failed_ranks_;
  std::map<int, std::string> errors_;  // By rank, without what differs from rank to rank.
  std::optional<std::pair<int, KernelEvent>> kernel_;
  Standstill standstill_;
};

}  // namespace clusterctl

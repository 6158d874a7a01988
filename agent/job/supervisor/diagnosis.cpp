#include "agent/job/supervisor/diagnosis.hpp"

#include <algorithm>
#include <cctype>

namespace clusterctl {
namespace {

// How the trainer exits when a peer, not itself, is at fault.
constexpr int peer_failure_code = 75;
// Every host's record repeats the cause.
constexpr size_t max_stack_groups = 8;

FailureClass classify_failure(const RankEnd& end, const ErrorTail& words, bool is_trainer) {
  if (!end.signal.empty() && end.signal != "SIGABRT")
    return FailureClass::rank_signal;  // Victims abort.
  if (is_trainer && end.exit_code == peer_failure_code) return FailureClass::victim;
  if (!words.fault) return FailureClass::rank_exit;
  return words.fault == Fault::peer ? FailureClass::victim : FailureClass::known_error;
}

Cause explain(const RankEnd& end, const ErrorTail& words) {
  Cause cause{.rank = end.rank,
              .signal = end.signal,
              .fix = words.fix,
              .signature = words.signature,
              .traceback = words.traceback};
  if (end.signal == "SIGKILL" && words.ends_itself) {
    cause.message = format_text("a worker of rank {} failed: {}", end.rank, words.text);
    return cause;
  }
  if (end.signal.empty()) {
    cause.exit_code = end.exit_code;
    cause.message = format_text("rank {} exited with status {}", end.rank, end.exit_code);
  } else {
    cause.message = format_text("rank {} was killed by {}", end.rank, end.signal);
  }
  // The last line before a signal is seldom about it.
  if (words.is_error || (end.signal.empty() && !words.text.empty())) {
    cause.message += ": " + words.text;
  }
  if (end.signal == "SIGKILL" && cause.fix.empty()) {
    cause.fix = "find out what sent it: someone's kill -9, or a daemon such as earlyoom";
  }
  return cause;
}

std::string without_numbers(std::string text) {
  std::erase_if(text, [](unsigned char letter) { return std::isdigit(letter) != 0; });
  return text;
}

}  // namespace

void FailureAnalyzer::weigh(Candidate candidate) {
  if (candidate.failure_class < best_.failure_class) best_ = std::move(candidate);
}

void FailureAnalyzer::add(int index, FailureClass failure_class, Cause cause) {
  weigh({failure_class, index, std::move(cause)});
}

void FailureAnalyzer::add_hang() {
  add(0, FailureClass::hang,
      {.message =
           format_text("no progress for {} s", in_seconds(Duration(job_.request.hang_timeout_ms))),
       .fix =
           "see where the ranks were with clusterctl stacks; if a step, a checkpoint or the start "
           "can take that long, raise --hang-timeout",
       .signature = "hang"});
}

FailureClass FailureAnalyzer::add_rank_end(const RunnerEvent& report) {
  const RankEnd& end = report.rank_end;
  if (end.ok()) {
    hang_snapshot_.finished.push_back(end.rank);
    return FailureClass::none;
  }
  const FailureClass failure_class =
      classify_failure(end, report.words, job_.request.runs_trainer());
  failed_ranks_[end.rank] = explain(end, report.words);
  if (failure_class == FailureClass::rank_exit || failure_class == FailureClass::known_error) {
    errors_[end.rank] = without_numbers(report.words.text);
  }
  if (report.kernel && !kernel_) kernel_ = {report.index, *report.kernel};
  weigh({failure_class, report.index, failed_ranks_[end.rank], report.words.fault});
  return failure_class;
}

void FailureAnalyzer::add_diagnostics(const RunnerEvent& report) {
  if (report.kernel && !kernel_) kernel_ = {report.index, *report.kernel};
  for (LiveRank one : report.live_ranks) {
    for (StackGroup& stack : one.stacks) stack.host = job_.hosts.at(report.index).name;
    hang_snapshot_.live_ranks.push_back(one);
    if (one.words.is_error) errors_[one.rank] = without_numbers(one.words.text);
  }
}

FailureAnalyzer::Candidate FailureAnalyzer::with_kernel_event(int index,
                                                              const KernelEvent& event) const {
  const ErrorTail& words = event.words;
  Cause cause{.rank = event.rank, .message = words.text};
  if (event.rank && failed_ranks_.contains(*event.rank)) {
    cause = failed_ranks_.at(*event.rank);
    cause.message += "; " + words.text;
  }
  cause.kernel = words.text;
  cause.fix = words.fix;
  cause.signature = words.signature;
  return {FailureClass::kernel, index, std::move(cause), words.fault};
}

// When all that anyone says is that they waited, the cause is whom they waited for.
FailureAnalyzer::Candidate FailureAnalyzer::with_culprit(Candidate candidate) const {
  HangSnapshot hang_snapshot = hang_snapshot_;
  hang_snapshot.waiting_spins = job_.request.uses_mpi() || job_.hosts.front().gpus > 0;
  std::ranges::sort(hang_snapshot.live_ranks, {}, &LiveRank::rank);
  // One that says it lost a peer was about to follow the other victims.
  if (candidate.failure_class == FailureClass::victim) {
    std::erase_if(hang_snapshot.live_ranks,
                  [](const LiveRank& one) { return one.words.fault == Fault::peer; });
  }
  const auto culprit = find_hang_culprit(hang_snapshot);
  std::vector<StackGroup> stacks = stack_groups_of(hang_snapshot);
  if (stacks.size() > max_stack_groups)
    stacks.erase(stacks.begin() + max_stack_groups - 1, stacks.end() - 1);
  if (!culprit) {
    candidate.cause.stacks = std::move(stacks);
    if (candidate.failure_class == FailureClass::hang)
      candidate.cause.message += ", and no rank stands out";
    return candidate;
  }
  const ErrorTail& words = culprit->words;
  const bool is_worker = culprit->worker && job_.request.per_node;
  const std::string symptom = candidate.failure_class == FailureClass::hang
                                  ? candidate.cause.message
                                  : "the ranks that waited for it gave up";
  return {candidate.failure_class,
          host_of(culprit->rank),
          {.rank = culprit->rank,
           .message = format_text("{} {} {}{}; {}", is_worker ? "worker" : "rank",
                                  is_worker ? *culprit->worker : culprit->rank, culprit->reason,
                                  words.is_error ? " (" + words.text + ")" : "", symptom),
           .fix = culprit->fix,
           .signature = words.signature.empty() ? "hang" : words.signature,
           .traceback = words.traceback,
           .stacks = std::move(stacks)},
          words.fault};
}

bool FailureAnalyzer::every_rank_repeats(const Cause& cause) const {
  if (job_.ranks() < 2 || std::ssize(errors_) < job_.ranks() || !cause.rank) return false;
  const std::string& error = errors_.at(*cause.rank);
  return !error.empty() &&
         std::ranges::all_of(errors_, [&](const auto& other) { return other.second == error; });
}

// If another host has had it too, it would only follow the rank.
bool FailureAnalyzer::is_repeated_by_one_host(const Cause& cause) const {
  bool is_repeated = false;
  for (const RestartRecord& earlier : job_.restart_history) {
    if (without_numbers(earlier.cause.message) != without_numbers(cause.message)) continue;
    if (earlier.cause.host != cause.host) return false;
    is_repeated = true;
  }
  return is_repeated;
}

int FailureAnalyzer::host_of(int rank) const {
  const auto next = std::ranges::upper_bound(job_.hosts, rank, {}, &JobHost::first_rank);
  return static_cast<int>(next - job_.hosts.begin()) - 1;
}

Diagnosis FailureAnalyzer::conclude() const {
  Candidate candidate = best_;
  if (kernel_ && candidate.failure_class > FailureClass::kernel)
    candidate = with_kernel_event(kernel_->first, kernel_->second);
  if (candidate.failure_class == FailureClass::hang ||
      candidate.failure_class == FailureClass::victim)
    candidate = with_culprit(candidate);

  Diagnosis diagnosis{.cause = candidate.cause};
  if (diagnosis.cause.host.empty()) diagnosis.cause.host = job_.hosts.at(candidate.index).name;
  const bool of_a_rank = candidate.failure_class == FailureClass::known_error ||
                         candidate.failure_class == FailureClass::rank_exit;
  if (of_a_rank && every_rank_repeats(candidate.cause)) {
    diagnosis.why_final = format_text("all {} ranks failed with the same error", job_.ranks());
    diagnosis.cause.message += "; every rank failed with the same error";
  } else if (candidate.fault == Fault::program) {
    diagnosis.why_final = "every attempt would meet this error";
  } else if (candidate.failure_class == FailureClass::host || candidate.fault == Fault::host) {
    diagnosis.unhealthy_host = candidate.index;
  } else if (candidate.cause.rank && is_repeated_by_one_host(diagnosis.cause)) {
    diagnosis.suspect_host = candidate.index;
  }
  return diagnosis;
}

}  // namespace clusterctl

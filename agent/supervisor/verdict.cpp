#include "agent/supervisor/verdict.hpp"

#include <algorithm>
#include <cctype>

namespace clusterctl {
namespace {

// How the trainer exits when a peer, not itself, is at fault.
constexpr int peer_failure_code = 75;

Blame blame_for(const RankEnd& end, const LastWords& words, bool is_trainer) {
  if (!end.signal.empty() && end.signal != "SIGABRT") return Blame::rank_signal;  // Victims abort.
  if (is_trainer && end.exit_code == peer_failure_code) return Blame::victim;
  if (!words.fault) return Blame::rank_exit;
  return words.fault == Fault::peer ? Blame::victim : Blame::known_error;
}

Cause explain(const RankEnd& end, const LastWords& words) {
  Cause cause{.rank = end.rank,
              .signal = end.signal,
              .fix = words.fix,
              .signature = words.signature,
              .traceback = words.traceback};
  if (end.signal.empty()) {
    cause.exit_code = end.exit_code;
    cause.message = compose("rank {} exited with status {}", end.rank, end.exit_code);
  } else {
    cause.message = compose("rank {} was killed by {}", end.rank, end.signal);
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

void Inquiry::weigh(Lead lead) {
  if (lead.blame < best_.blame) best_ = std::move(lead);
}

void Inquiry::add(int index, Blame blame, Cause cause) {
  weigh({blame, index, std::move(cause)});
}

void Inquiry::add_hang() {
  add(0, Blame::hang,
      {.message =
           compose("no progress for {} s", in_seconds(Duration(job_.request.hang_timeout_ms))),
       .fix = "see where the ranks are with clusterctl tail; if a step, a checkpoint or the start "
              "can take that long, raise --hang-timeout",
       .signature = "hang"});
}

Blame Inquiry::add_rank_end(const Report& report) {
  const RankEnd& end = report.rank_end;
  if (end.ok()) {
    standstill_.finished.push_back(end.rank);
    return Blame::none;
  }
  const Blame blame = blame_for(end, report.words, job_.request.runs_trainer());
  failed_ranks_[end.rank] = explain(end, report.words);
  if (blame == Blame::rank_exit || blame == Blame::known_error) {
    errors_[end.rank] = without_numbers(report.words.text);
  }
  if (report.kernel && !kernel_) kernel_ = {report.index, *report.kernel};
  weigh({blame, report.index, failed_ranks_[end.rank], report.words.fault});
  return blame;
}

void Inquiry::add_aftermath(const Report& report) {
  if (report.kernel && !kernel_) kernel_ = {report.index, *report.kernel};
  for (const Survivor& one : report.survivors) {
    standstill_.survivors.push_back(one);
    if (one.words.is_error) errors_[one.rank] = without_numbers(one.words.text);
  }
}

Inquiry::Lead Inquiry::with_kernel_event(int index, const KernelEvent& event) const {
  const LastWords& words = event.words;
  Cause cause{.rank = event.rank, .message = words.text};
  if (event.rank && failed_ranks_.contains(*event.rank)) {
    cause = failed_ranks_.at(*event.rank);
    cause.message += "; " + words.text;
  }
  cause.kernel = words.text;
  cause.fix = words.fix;
  cause.signature = words.signature;
  return {Blame::kernel, index, std::move(cause), words.fault};
}

// When all that anyone says is that they waited, the cause is whom they waited for.
Inquiry::Lead Inquiry::with_suspect(Lead lead) const {
  Standstill standstill = standstill_;
  standstill.waiting_spins = job_.request.uses_mpi() || job_.hosts.front().gpus > 0;
  std::ranges::sort(standstill.survivors, {}, &Survivor::rank);
  // One that says it lost a peer was about to follow the other victims.
  if (lead.blame == Blame::victim) {
    std::erase_if(standstill.survivors,
                  [](const Survivor& one) { return one.words.fault == Fault::peer; });
  }
  const auto suspect = find_suspect(standstill);
  if (!suspect) {
    if (lead.blame == Blame::hang) lead.cause.message += ", and no rank stands out";
    return lead;
  }
  const LastWords& words = suspect->words;
  const std::string symptom =
      lead.blame == Blame::hang ? lead.cause.message : "the ranks that waited for it gave up";
  return {lead.blame,
          host_of(suspect->rank),
          {.rank = suspect->rank,
           .message = compose("rank {} {}{}; {}", suspect->rank, suspect->reason,
                              words.is_error ? " (" + words.text + ")" : "", symptom),
           .fix = suspect->fix,
           .signature = words.signature.empty() ? "hang" : words.signature,
           .traceback = words.traceback},
          words.fault};
}

bool Inquiry::every_rank_repeats(const Cause& cause) const {
  if (job_.ranks() < 2 || std::ssize(errors_) < job_.ranks() || !cause.rank) return false;
  const std::string& error = errors_.at(*cause.rank);
  return !error.empty() &&
         std::ranges::all_of(errors_, [&](const auto& other) { return other.second == error; });
}

int Inquiry::host_of(int rank) const {
  const auto next = std::ranges::upper_bound(job_.hosts, rank, {}, &JobHost::first_rank);
  return static_cast<int>(next - job_.hosts.begin()) - 1;
}

Verdict Inquiry::conclude() const {
  Lead lead = best_;
  if (kernel_ && lead.blame > Blame::kernel)
    lead = with_kernel_event(kernel_->first, kernel_->second);
  if (lead.blame == Blame::hang || lead.blame == Blame::victim) lead = with_suspect(lead);

  Verdict verdict{.cause = lead.cause};
  if (verdict.cause.host.empty()) verdict.cause.host = job_.hosts.at(lead.index).name;
  const bool of_a_rank = lead.blame == Blame::known_error || lead.blame == Blame::rank_exit;
  if (of_a_rank && every_rank_repeats(lead.cause)) {
    verdict.why_final = compose("all {} ranks failed with the same error", job_.ranks());
    verdict.cause.message += "; every rank failed with the same error";
  } else if (lead.fault == Fault::program) {
    verdict.why_final = "every attempt would meet this error";
  } else if (lead.blame == Blame::host || lead.fault == Fault::host) {
    verdict.sick_host = lead.index;
  }
  return verdict;
}

}  // namespace clusterctl

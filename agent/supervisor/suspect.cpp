#include "agent/supervisor/suspect.hpp"

#include <algorithm>
#include <functional>
#include <map>

namespace clusterctl {
namespace {

const std::string look_inside = "read its log; py-spy dump or gdb shows where a live rank is";

std::string describe(Activity activity) {
  switch (activity) {
    case Activity::sleeping:
      return "is asleep";
    case Activity::reading:
      return "is waiting for input";
    case Activity::locked:
      return "is waiting for a lock";
    default:
      return "is busy on a CPU";
  }
}

// The first for which `test` holds, unless it holds for all of several.
const Survivor* exception_among(const std::vector<Survivor>& ranks,
                                const std::function<bool(const Survivor&)>& test) {
  const auto found = std::ranges::find_if(ranks, test);
  const bool is_usual = ranks.size() > 1 && std::ranges::all_of(ranks, test);
  return found == ranks.end() || is_usual ? nullptr : &*found;
}

Suspect accuse(const Survivor& one, std::string reason, const std::string& fix) {
  return {one.rank, std::move(reason), one.words.fix.empty() ? fix : one.words.fix, one.words};
}

std::optional<Suspect> by_hard_evidence(const Standstill& job) {
  for (const Survivor& one : job.survivors) {
    if (one.activity != Activity::stopped) continue;
    return accuse(one, "was stopped by a signal or a debugger", "find out what sent it SIGSTOP");
  }
  if (const auto* one = exception_among(job.survivors, [](const Survivor& rank) {
        return rank.words.is_error && rank.words.fault != Fault::peer;
      })) {
    return accuse(*one, "printed an error and did not exit", "make the program exit on that error");
  }
  if (const auto* one = exception_among(job.survivors, [](const Survivor& rank) {
        return rank.activity == Activity::in_kernel;
      })) {
    return accuse(*one, "is stuck in the kernel", "look for a hung mount or GPU on that host");
  }
  if (job.finished.empty()) return std::nullopt;
  return Suspect{job.finished.front(), "finished while others still needed it",
                 "give every rank the same number of batches and collective calls"};
}

// The rarest activity that is not how ranks wait for each other.
std::optional<Suspect> by_activity(const Standstill& job) {
  std::map<Activity, std::vector<const Survivor*>> ranks_by;
  for (const Survivor& one : job.survivors) ranks_by[one.activity].push_back(&one);
  if (ranks_by.size() < 2 && job.survivors.size() > 1) return std::nullopt;
  ranks_by.erase(job.waiting_spins ? Activity::running : Activity::locked);
  ranks_by.erase(Activity::unknown);
  if (ranks_by.empty()) return std::nullopt;
  const auto rarest =
      std::ranges::min_element(ranks_by, {}, [](const auto& kind) { return kind.second.size(); });
  return accuse(*rarest->second.front(), describe(rarest->first), look_inside);
}

// Where all ranks print alike, one that has fallen behind. Rank 0 often prints more than the rest.
std::optional<Suspect> by_output(const Standstill& job) {
  if (job.survivors.size() < 3) return std::nullopt;
  std::vector<Survivor> ranks = job.survivors;
  std::ranges::sort(ranks, {}, &Survivor::lines);
  if (ranks[0].lines == ranks[1].lines) return std::nullopt;
  return accuse(ranks[0], "printed less than every other rank", look_inside);
}

}  // namespace

std::optional<Suspect> find_suspect(const Standstill& job) {
  if (auto suspect = by_hard_evidence(job)) return suspect;
  if (const auto* one = exception_among(
          job.survivors, [](const Survivor& rank) { return rank.waits_for_peers == false; })) {
    return accuse(*one, "is not in the exchange that the others wait in", look_inside);
  }
  // The trainer's word settles it: all wait, or none does.
  if (!job.survivors.empty() && job.survivors.front().waits_for_peers) return std::nullopt;
  if (auto suspect = by_activity(job)) return suspect;
  return by_output(job);
}

}  // namespace clusterctl

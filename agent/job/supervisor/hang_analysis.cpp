#include "agent/job/supervisor/hang_analysis.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include "common/stacks/groups.hpp"

namespace clusterctl {
namespace {

const std::string look_inside = "read its log, and see with clusterctl stacks where each rank was";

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
const LiveRank* exception_among(const std::vector<LiveRank>& ranks,
                                const std::function<bool(const LiveRank&)>& test) {
  const auto found = std::ranges::find_if(ranks, test);
  const bool is_usual = ranks.size() > 1 && std::ranges::all_of(ranks, test);
  return found == ranks.end() || is_usual ? nullptr : &*found;
}

std::string at_place(const StackGroup& group) {
  if (group.place.file.empty()) return {};
  return format_text(" at {} in {}", file_and_line(group.place), group.place.function);
}

std::string state_and_place(const StackGroup& group) {
  const std::string state = group.is_in_collective ? "in " + group.state : group.state;
  return std::string(trim(state + at_place(group)));
}

HangCulprit accuse(const LiveRank& one, std::string reason, const std::string& fix) {
  if (one.stacks.size() == 1) reason += at_place(one.stacks.front());
  return {one.rank, std::move(reason), one.words.fix.empty() ? fix : one.words.fix, one.words};
}

std::optional<HangCulprit> by_certain_signs(const HangSnapshot& job) {
  for (const LiveRank& one : job.live_ranks) {
    if (one.activity != Activity::stopped) continue;
    return accuse(one, "was stopped by a signal or a debugger", "find out what sent it SIGSTOP");
  }
  if (const auto* one = exception_among(job.live_ranks, [](const LiveRank& rank) {
        // One that waits for the others has gone on since.
        return rank.words.is_error && rank.words.fault != Fault::peer &&
               std::ranges::none_of(rank.stacks, &StackGroup::is_in_collective);
      })) {
    return accuse(*one, "printed an error and did not exit", "make the program exit on that error");
  }
  if (const auto* one = exception_among(job.live_ranks, [](const LiveRank& rank) {
        return rank.activity == Activity::in_kernel;
      })) {
    return accuse(*one, "is stuck in the kernel", "look for a hung mount or GPU on that host");
  }
  if (job.finished.empty()) return std::nullopt;
  return HangCulprit{job.finished.front(), "finished while others still needed it",
                     "give every rank the same number of batches and collective calls"};
}

std::optional<HangCulprit> by_stacks(const HangSnapshot& job) {
  const std::vector<StackGroup> groups = stack_groups_of(job);
  const StackGroup* odd = find_odd_group(groups);
  if (odd == nullptr || odd->place.file.empty()) return std::nullopt;
  const StackGroup& usual = odd == &groups.back() ? groups.front() : groups.back();
  const int worker = odd->ranks.front();
  const auto owner = std::ranges::find_if(job.live_ranks, [&](const LiveRank& one) {
    return std::ranges::any_of(one.stacks,
                               [&](const StackGroup& own) { return own.ranks.front() == worker; });
  });
  return HangCulprit{
      .rank = owner->rank,
      .reason = format_text("is {}, while {} {} {}", state_and_place(*odd),
                            counted(std::ssize(usual.ranks), "other"),
                            usual.ranks.size() == 1 ? "is" : "are", state_and_place(usual)),
      .fix = odd->is_in_collective
                 ? "make every rank call the same collectives in the same order, with the same "
                   "number of batches"
                 : "see what that line waits for; clusterctl stacks shows the whole stack",
      .worker = worker};
}

// The rarest activity that is not how ranks wait for each other.
std::optional<HangCulprit> by_activity(const HangSnapshot& job) {
  std::map<Activity, std::vector<const LiveRank*>> ranks_by;
  for (const LiveRank& one : job.live_ranks) ranks_by[one.activity].push_back(&one);
  if (ranks_by.size() < 2 && job.live_ranks.size() > 1) return std::nullopt;
  // Where the others have given up, a rank that is in no collective is not waiting for them.
  const bool is_alone_outside = job.live_ranks.size() == 1 &&
                                job.live_ranks[0].stacks.size() == 1 &&
                                !job.live_ranks[0].stacks[0].place.file.empty() &&
                                !job.live_ranks[0].stacks[0].is_in_collective;
  if (!is_alone_outside) ranks_by.erase(job.waiting_spins ? Activity::running : Activity::locked);
  ranks_by.erase(Activity::unknown);
  if (ranks_by.empty()) return std::nullopt;
  const auto rarest =
      std::ranges::min_element(ranks_by, {}, [](const auto& kind) { return kind.second.size(); });
  return accuse(*rarest->second.front(), describe(rarest->first), look_inside);
}

// Where all ranks print alike, one that has fallen behind. Rank 0 often prints more than the rest.
std::optional<HangCulprit> by_output(const HangSnapshot& job) {
  if (job.live_ranks.size() < 3) return std::nullopt;
  std::vector<LiveRank> ranks = job.live_ranks;
  std::ranges::sort(ranks, {}, &LiveRank::lines);
  if (ranks[0].lines == ranks[1].lines) return std::nullopt;
  return accuse(ranks[0], "printed less than every other rank", look_inside);
}

}  // namespace

std::vector<StackGroup> stack_groups_of(const HangSnapshot& job) {
  std::vector<StackGroup> all;
  for (const LiveRank& one : job.live_ranks)
    all.insert(all.end(), one.stacks.begin(), one.stacks.end());
  return merge_groups(all);
}

std::optional<HangCulprit> find_hang_culprit(const HangSnapshot& job) {
  if (auto culprit = by_certain_signs(job)) return culprit;
  if (const auto* one = exception_among(
          job.live_ranks, [](const LiveRank& rank) { return rank.waits_for_peers == false; })) {
    return accuse(*one, "has not joined the collective that the others are waiting in",
                  look_inside);
  }
  // The trainer's word settles it: all wait, or none does.
  if (!job.live_ranks.empty() && job.live_ranks.front().waits_for_peers) return std::nullopt;
  if (auto culprit = by_stacks(job)) return culprit;
  if (auto culprit = by_activity(job)) return culprit;
  return by_output(job);
}

}  // namespace clusterctl

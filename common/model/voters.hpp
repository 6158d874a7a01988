// Which of a job's members decide who supervises it.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace clusterctl {

// A host that has a runner: one of the job's, or a spare.
struct Member {
  static constexpr bool is_stored = true;
  std::string name;
  int ranks = 0;  // The most that it can run.
  int gpus = 0;
  std::string address;

  int size() const { return gpus > 0 ? gpus : ranks; }
};

struct VoterSet {
  static constexpr bool is_stored = true;
  std::vector<int> members;  // In rising order.
  int tie_breaker = 0;       // Exactly half is a quorum if it includes this member.

  bool operator==(const VoterSet&) const = default;
  bool has(int member) const { return std::ranges::binary_search(members, member); }

  template <class Predicate>
  bool is_quorum(const Predicate& agrees) const {
    const auto twice = 2 * std::ranges::count_if(members, agrees);
    return twice > std::ssize(members) ||
           (twice == std::ssize(members) && has(tie_breaker) && agrees(tie_breaker));
  }
};

// While the voters change, a decision needs a quorum of both sets, as in Raft's joint consensus.
struct Voters {
  static constexpr bool is_stored = true;
  VoterSet current;
  std::optional<VoterSet> next;

  bool operator==(const Voters&) const = default;

  template <class Predicate>
  bool is_quorum(const Predicate& agrees) const {
    return current.is_quorum(agrees) && (!next || next->is_quorum(agrees));
  }

  // Whoever holds these voters cannot know whether their change was completed, or dropped.
  template <class Predicate>
  bool may_be_quorum(const Predicate& agrees) const {
    return current.is_quorum(agrees) || (next && next->is_quorum(agrees));
  }
};

// Clocks may each run 0.5% fast or slow, and killing ranks takes a moment.
constexpr int64_t lease_margin_ms(int64_t lease_ms) {
  return lease_ms / 50 + 500;
}

// Orders the states that a job's members share.
struct StateVersion {
  static constexpr bool is_stored = true;
  int64_t term = 0;
  int64_t index = 0;

  auto operator<=>(const StateVersion&) const = default;
};

// What a member stores before it agrees to a change of the voters, so that `resume` can tell
// whether the hosts that it cannot reach could go on by themselves.
struct VoterRecord {
  static constexpr bool is_stored = true;
  int format = 1;
  int first_attempt = 0;  // Of the `launch` or `resume` that chose these members.
  StateVersion version;
  std::vector<Member> members;
  Voters voters;
  int min_size = 0;  // The fewest GPUs, or CPU ranks, that the job can run on.
  int64_t lease_ms = 0;

  // Whether these members, by themselves, could elect a supervisor and run the job's ranks.
  template <class Predicate>
  bool could_go_on(const Predicate& is_among) const {
    int size = 0;
    for (const int member : voters.current.members) {
      if (is_among(member)) size += members.at(member).size();
    }
    return size >= min_size && voters.may_be_quorum(is_among);
  }

  bool is_valid() const {
    const auto is_member = [this](int one) { return one >= 0 && one < std::ssize(members); };
    return std::ranges::all_of(voters.current.members, is_member) &&
           (!voters.next || std::ranges::all_of(voters.next->members, is_member));
  }

  bool is_older_than(const VoterRecord& other) const {
    return first_attempt != other.first_attempt ? first_attempt < other.first_attempt
                                                : version < other.version;
  }
};

}  // namespace clusterctl

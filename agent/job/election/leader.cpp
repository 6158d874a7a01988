// What a member does while it leads.
#include "agent/job/election/election.hpp"

namespace clusterctl {
namespace {

// A new leader may still be connecting to those whose votes it did not need.
constexpr Millis connecting_limit = 3000;
// Answers that come together are counted together, or each would cost a pass over all members.
constexpr size_t members_per_millisecond = 50;

// The newest time that a quorum has reached, of which `time_of` gives each member's.
template <class TimeOf>
int64_t reached_by_quorum(const VoterSet& voters, const TimeOf& time_of) {
  std::vector<int64_t> times;
  for (const int member : voters.members) times.push_back(time_of(member));
  std::ranges::sort(times, std::greater<>());
  const size_t count = times.size();
  const int64_t by_majority = times[count / 2];
  if (count % 2 != 0 || !voters.has(voters.tie_breaker)) return by_majority;
  return std::max(by_majority, std::min(times[count / 2 - 1], time_of(voters.tie_breaker)));
}

template <class TimeOf>
int64_t reached_by_quorum(const Voters& voters, const TimeOf& time_of) {
  const int64_t current = reached_by_quorum(voters.current, time_of);
  return voters.next ? std::min(current, reached_by_quorum(*voters.next, time_of)) : current;
}

}  // namespace

void Election::lead_first_term(std::vector<int> voters, Millis now) {
  term_ = 1;
  voted_for_ = self_;
  joined_ = now;
  state_.voters.current = {std::move(voters), self_};
  become_leader(now);
}

void Election::become_leader(Millis now) {
  role_ = Role::leader;
  previous_leader_ = std::exchange(leader_, self_);
  leader_term_ = term_;
  is_leader_gone_ = false;
  elected_ = now;
  authority_end_ = long_ago;
  for (Peer& peer : peers_)
    peer = {peer.heard, peer.has_left, peer.is_suspected, peer.silent_since};
  state_.version.term = term_;
  voters_index_ = revise_state(now);
  committed_index_ = attempt_index_ = -1;
  send_heartbeats(now);
  advance_leader(now);
}

void Election::tick_as_leader(Millis now) {
  const Millis end = std::max(authority_end_, elected_ + rules_.lease);
  if (now >= end) renew_authority(now);
  // Once the job has ended its members leave, and the leader may have work to finish.
  const bool has_ended = state_.is_final && committed_index_ >= final_index_;
  if (now >= std::max(authority_end_, end) && !has_ended) return step_down(now);
  if (now < next_tick()) return;
  advance_leader(now);
  if (now >= next_heartbeat_) send_heartbeats(now);
}

void Election::renew_authority(Millis now) {
  const auto backed = [&](int member) { return member == self_ ? now : peers_[member].backed; };
  const Millis since = reached_by_quorum(state_.voters, backed);
  authority_end_ = std::max(authority_end_, std::min(since, now) + rules_.lease);
  backed_until_ = std::max(backed_until_, authority_end_);
  take_lease(is_without_lease(self_) ? no_live_attempt : open_attempt_, authority_end_);
}

void Election::send_heartbeat(int member, Millis now) {
  Peer& peer = peers_[member];
  ElectionMessage heartbeat{.type = ElectionMessageType::heartbeat, .stamp = now};
  if (is_voter(member) && follows(member)) {
    heartbeat.echo = peer.stamp;
    heartbeat.span = std::min(authority_end_ - peer.acked, rules_.lease);
    if (!is_without_lease(member)) heartbeat.attempt = open_attempt_;
  }
  if (std::exchange(peer.sent_index, state_.version.index) != state_.version.index)
    heartbeat.state = state_;
  send(member, std::move(heartbeat));
}

void Election::send_heartbeats(Millis now) {
  renew_authority(now);
  next_heartbeat_ = now + rules_.heartbeat_period();
  for (int member = 0; member < std::ssize(peers_); ++member) {
    // One that has just been removed is waiting to hear so.
    const bool is_due = state_.voters.current.has(member) ||
                        (follows(member) && now < peers_[member].acked + connecting_limit);
    if (member != self_ && is_due) send_heartbeat(member, now);
  }
}

void Election::reconnect(int member, Millis now) {
  if (!is_leader()) return;
  peers_.at(member).sent_index = peers_[member].held_index;
  send_heartbeat(member, now);
}

void Election::receive_ack(const ElectionMessage& ack, Millis now) {
  Peer& peer = peers_[ack.from];
  if (ack.echo == long_ago || ack.stamp < peer.stamp) return;
  const bool has_lease = now < peer.acked + rules_.lease / 2;
  const Peer before = peer;
  peer.acked = now;
  peer.stamp = ack.stamp;
  peer.backed = std::max(peer.backed, ack.echo);
  peer.live_attempt = ack.attempt;
  if (ack.version.term == term_) {
    peer.held_index = std::max(peer.held_index, ack.version.index);
    if (ack.agrees) peer.stored_index = peer.held_index;
  }
  if (std::exchange(peer.silent_since, {}) && !state_.is_final) revise_state(now);
  if (!has_lease) send_heartbeat(ack.from, now);
  if (peer.stored_index != before.stored_index || peer.held_index != before.held_index ||
      peer.live_attempt != before.live_attempt || ack.is_leaving) {
    const auto pause = static_cast<Millis>(peers_.size() / members_per_millisecond);
    next_review_ = std::min(next_review_, now + pause);
    tick(now);
  }
}

int64_t Election::propose(int attempt, int successor, bool is_final, std::string attachment,
                          Millis now) {
  const int64_t index = revise_state(now);
  list_members_without_lease(attempt > state_.attempt, now);
  if (attempt > state_.attempt) {
    state_.attempt = attempt;
    attempt_index_ = index;
    open_attempt_ = no_live_attempt;
  }
  state_.successor = successor;
  if (is_final && !std::exchange(state_.is_final, true)) final_index_ = index;
  state_.attachment = std::move(attachment);
  send_heartbeats(now);
  advance_leader(now);
  return index;
}

void Election::resign(int successor, Millis now) {
  if (!is_leader()) return;
  for (const int member : state_.voters.current.members) {
    if (member != self_)
      send(member, {.type = ElectionMessageType::resign, .successor = successor});
  }
  step_down(now);
}

Millis Election::lease_bound(int member) const {
  if (is_without_lease(member)) return long_ago;
  return std::max(earlier_leases_end_,
                  peers_[member].acked + rules_.lease + lease_margin_ms(rules_.lease));
}

bool Election::is_without_lease(int member) const {
  return std::ranges::binary_search(state_.without_lease, member);
}

void Election::list_members_without_lease(bool is_new_attempt, Millis now) {
  std::vector<int> members;
  for (const int member : state_.voters.current.members) {
    const bool has_none = now >= lease_bound(member) && is_silent(member, now);
    if (has_none || (!is_new_attempt && is_without_lease(member))) members.push_back(member);
  }
  state_.without_lease = std::move(members);
}

bool Election::is_silent(int member, Millis now) const {
  if (member == self_) return false;
  if (follows(member)) return now >= peers_[member].acked + rules_.lease;
  if (is_without_lease(member)) return true;
  const Millis patience = term_ == 1 ? rules_.lease : std::min(rules_.lease, connecting_limit);
  return now >= earlier_leases_end_ && (member == previous_leader_ || now >= elected_ + patience);
}

bool Election::has_no_earlier_ranks(int member, Millis now) const {
  const auto is_current = [this](int live) {
    return live == no_live_attempt || live == state_.attempt;
  };
  if (member == self_) return is_current(live_attempt_);
  const Peer& peer = peers_[member];
  return peer.has_left || (peer.held_index >= attempt_index_ && is_current(peer.live_attempt)) ||
         now >= lease_bound(member);
}

Millis Election::silent_since(int member) const {
  return std::max(peers_[member].heard, peers_[member].silent_since.value_or(elected_));
}

// Returns the index of the new version.
int64_t Election::revise_state(Millis now) {
  state_.silences.clear();
  for (const int member : state_.voters.current.members) {
    const Millis since = silent_since(member);
    peers_[member].silent_since.reset();
    const bool was_silent = !follows(member) && since < elected_;
    if (member == self_ || !(was_silent || is_silent(member, now))) continue;
    peers_[member].silent_since = since;
    state_.silences.push_back({member, now - since});
  }
  return ++state_.version.index;
}

// Only those that are gone for good are removed, so a majority of those that remain always decides.
bool Election::change_voters(Millis now) {
  Voters& voters = state_.voters;
  if (committed_index_ < voters_index_ || state_.is_final) return false;
  if (voters.next) {
    voters = {*voters.next};
  } else {
    VoterSet wanted{voters.current.members, self_};
    const Millis limit = give_up_limit() + lease_margin_ms(give_up_limit());
    std::erase_if(wanted.members, [&](int member) {
      const bool has_given_up = now >= std::max({silent_since(member) + limit, lease_bound(member),
                                                 elected_ + connecting_limit});
      return member != self_ && (has_left(member) || has_given_up);
    });
    if (wanted.members.size() % 2 != 0 && wanted.members == voters.current.members) return false;
    if (wanted == voters.current) return false;
    voters.next = std::move(wanted);
  }
  voters_index_ = revise_state(now);
  return true;
}

void Election::advance_leader(Millis now) {
  next_review_ = -long_ago;
  const auto stored = [this](int member) {
    return member != self_ ? peers_[member].stored_index : is_stored() ? state_.version.index : -1;
  };
  committed_index_ = std::max(committed_index_, reached_by_quorum(state_.voters, stored));
  bool has_news = change_voters(now);
  if (attempt_index_ >= 0 && committed_index_ >= attempt_index_ &&
      open_attempt_ != state_.attempt) {
    bool may_open = true;
    for (const int member : state_.voters.current.members) {
      if (has_no_earlier_ranks(member, now)) continue;
      may_open = false;
      if (member != self_) next_review_ = std::min(next_review_, lease_bound(member));
    }
    if (may_open) open_attempt_ = state_.attempt;
    has_news |= may_open;
  }
  if (has_news) send_heartbeats(now);
}

}  // namespace clusterctl

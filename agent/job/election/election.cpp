// What every member does, whatever its role.
#include "agent/job/election/election.hpp"

namespace clusterctl {

Election::Election(int self, int members, ElectionRules rules, Millis now)
    : self_(self), rules_(rules), peers_(members), started_(now) {}

Millis Election::backed_leases_end() const {
  return std::max(backed_until_ + lease_margin_ms(rules_.lease), earlier_leases_end_);
}

// A leader's silence is noticed only after a lease, and the election needs time after that.
Millis Election::give_up_limit() const {
  return std::max(rules_.outage_limit, rules_.lease + 8000);
}

void Election::send(int member, ElectionMessage message) {
  message.from = self_;
  message.to = member;
  if (message.term == 0) message.term = term_;
  message.version = state_.version;
  message.is_leaving = peers_[self_].has_left;
  outbox_.push_back(std::move(message));
}

void Election::receive(const ElectionMessage& message, Millis now) {
  using enum ElectionMessageType;
  tick(now);  // A lease that ran out during a freeze must not be renewed unnoticed.
  Peer& peer = peers_.at(message.from);
  peer.heard = now;
  peer.is_suspected = false;
  peer.has_left |= message.is_leaving;
  if (message.type == ask_prevote || message.type == ask_vote) return answer_request(message, now);
  // A prevote names the term that was asked for, which nobody has begun.
  if (message.term > term_ && (message.type != prevote || !message.agrees)) {
    step_down(now);
    term_ = message.term;
    voted_for_ = no_member;
  }
  if (message.type == prevote || message.type == vote) return count_vote(message, now);
  if (message.term < term_) {
    if (message.type == heartbeat) send(message.from, {.type = ack});
  } else if (message.type == heartbeat) {
    follow(message, now);
  } else if (message.type == ack) {
    if (is_leader()) receive_ack(message, now);
  } else {
    leader_ = message.from;
    leader_term_ = term_;
    is_leader_gone_ = true;
    successor_ = message.successor;
    stand_after(now);
  }
}

void Election::follow(const ElectionMessage& heartbeat, Millis now) {
  const bool is_new_leader = std::exchange(leader_term_, term_) != term_;
  if (is_new_leader) leader_stamp_ = long_ago;
  if (state_.version.term == 0) joined_ = now;
  if (heartbeat.state && heartbeat.state->version > state_.version) adopt(*heartbeat.state, now);
  if (heartbeat.stamp < leader_stamp_) return;  // It came late, on a link that was replaced.
  role_ = Role::follower;
  leader_ = heartbeat.from;
  is_leader_gone_ = false;
  was_last_to_stand_ = false;
  campaigns_ = 0;
  deferrals_ = 0;
  leader_stamp_ = heartbeat.stamp;
  last_heartbeat_ = now;
  backed_until_ = now + rules_.lease;
  take_lease(heartbeat.attempt, heartbeat.echo + heartbeat.span);
  successor_ = state_.successor;
  stand_after(now + rules_.lease);
  send_ack(now);
}

void Election::adopt(const SharedState& state, Millis now) {
  for (const Silence& silence : state_.silences) peers_.at(silence.member).silent_since.reset();
  state_ = state;
  for (const auto& [member, length] : state_.silences)
    peers_.at(member).silent_since = now - length;
}

void Election::take_lease(int attempt, Millis end) {
  contact_end_ = std::max(contact_end_, end);
  if (attempt == no_live_attempt || attempt < lease_attempt_) return;
  lease_end_ = attempt == lease_attempt_ ? std::max(lease_end_, end) : end;
  lease_attempt_ = attempt;
}

void Election::send_ack(Millis now) {
  if (role_ != Role::follower || leader_term_ != term_ || is_leader_gone_) return;
  send(leader_, {.type = ElectionMessageType::ack,
                 .stamp = now,
                 .echo = leader_stamp_,
                 .attempt = live_attempt_,
                 .agrees = is_stored()});
}

void Election::step_down(Millis now) {
  if (is_leader()) {
    is_leader_gone_ = true;
    last_heartbeat_ = std::clamp(last_contact(), elected_, now);
    open_attempt_ = no_live_attempt;
    successor_ = state_.successor;
  }
  if (std::exchange(role_, Role::follower) != Role::follower) stand_after(now + 1000);
}

void Election::tick(Millis now) {
  if (is_leader()) {
    tick_as_leader(now);
  } else if (now >= next_campaign_) {
    stand(now);
  }
}

Millis Election::next_tick() const {
  return is_leader() ? std::min(next_heartbeat_, next_review_) : next_campaign_;
}

void Election::suspect(int member, Millis now) {
  if (std::exchange(peers_.at(member).is_suspected, true)) return;
  if (role_ != Role::follower || member != leader_ || std::exchange(is_leader_gone_, true)) return;
  stand_after(now);
}

void Election::mark_stored(const Voters& voters, Millis now) {
  stored_voters_ = voters;
  is_leader() ? advance_leader(now) : send_ack(now);
}

void Election::leave(Millis now) {
  peers_[self_].has_left = true;
  may_lead_ = false;
  mark_ranks_gone(now);
}

bool Election::start_ranks(int attempt, Millis now) {
  const bool may_start = attempt == lease_attempt_ && attempt == state_.attempt &&
                         now < lease_end_ && !has_left(self_) &&
                         (live_attempt_ == no_live_attempt || live_attempt_ == attempt);
  if (may_start) live_attempt_ = attempt;
  return may_start;
}

bool Election::must_end_ranks(Millis now) const {
  return live_attempt_ != no_live_attempt && (now >= lease_end_ || state_.attempt > live_attempt_);
}

void Election::mark_ranks_gone(Millis now) {
  live_attempt_ = no_live_attempt;
  is_leader() ? advance_leader(now) : send_ack(now);
}

bool Election::is_voter(int member) const {
  return state_.voters.current.has(member) &&
         (!state_.voters.next || state_.voters.next->has(member));
}

bool Election::has_given_up(Millis now) const {
  if (is_leader()) return false;
  if (state_.version.term == 0) return now >= started_ + rules_.start_limit;
  if (now >= std::max(last_contact(), joined_) + give_up_limit()) return true;
  const auto may_vote = [this](int member) { return !peers_[member].is_suspected; };
  return is_leader_gone_ && !state_.voters.is_quorum(may_vote);
}

}  // namespace clusterctl

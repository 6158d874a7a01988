// Asking for votes, and giving them.
#include <cmath>

#include "agent/job/election/election.hpp"

namespace clusterctl {
namespace {

constexpr Millis campaign_length = 1500;
constexpr int max_deferrals = 2;

}  // namespace

// Members stand one after another, so that usually only one connects to all the others. The wait
// grows with the logarithm of their order, so the loss of many costs little more than that of few.
void Election::stand_after(Millis time) {
  const auto& voters = state_.voters.current.members;
  const auto order = 2 + (std::ranges::lower_bound(voters, self_) - voters.begin());
  const double wait = self_ == successor_ ? 20 : 400 * std::log2(static_cast<double>(order));
  // Without this, two members that once split the votes would do so every time.
  const uint32_t scatter = (static_cast<uint32_t>(self_) + 1) * campaigns_ * 2654435761U;
  next_campaign_ = time + static_cast<Millis>(wait) + (scatter >> 24U);
}

void Election::stand(Millis now) {
  ++campaigns_;
  deferrals_ = 0;
  stand_after(now + campaign_length);
  if (!may_lead_ || !is_voter(self_)) return;
  role_ = Role::precandidate;
  was_last_to_stand_ = true;
  ask_everyone(ElectionMessageType::ask_prevote);
  advance_campaign(now);
}

void Election::ask_everyone(ElectionMessageType type) {
  for (Peer& peer : peers_) peer.has_voted = false;
  peers_[self_].has_voted = true;
  const int64_t term = term_ + (type == ElectionMessageType::ask_prevote ? 1 : 0);
  for (const int member : state_.voters.current.members) {
    if (member != self_) send(member, {.type = type, .term = term});
  }
}

// So that a member that alone is cut off from the leader cannot depose it.
bool Election::trusts_leader(Millis now) const {
  return is_leader() ||
         (!is_leader_gone_ && now < last_heartbeat_ + rules_.lease - 2 * rules_.heartbeat_period());
}

void Election::answer_request(const ElectionMessage& request, Millis now) {
  const bool is_real = request.type == ElectionMessageType::ask_vote;
  const bool is_open = !trusts_leader(now);
  if (is_real && is_open && request.term > term_) {
    step_down(now);
    term_ = request.term;
    voted_for_ = no_member;
  }
  const bool is_free =
      is_real ? request.term == term_ && (voted_for_ == no_member || voted_for_ == request.from)
              : request.term > term_;
  const bool agrees = is_open && is_free && request.version >= state_.version;
  if (agrees && is_real) voted_for_ = request.from;
  // Of two that stand at once, the later in order gives way.
  if (agrees && (is_real || !is_candidate() || request.from < self_)) {
    role_ = Role::follower;
    was_last_to_stand_ = false;
    // One that cannot win must not hold the others back for ever.
    if (is_real || ++deferrals_ <= max_deferrals) stand_after(now + campaign_length);
  }
  send(request.from, {.type = is_real ? ElectionMessageType::vote : ElectionMessageType::prevote,
                      .term = agrees ? request.term : term_,
                      .span = std::max<Millis>(backed_leases_end() - now, 0),
                      .agrees = agrees});
}

void Election::count_vote(const ElectionMessage& vote, Millis now) {
  const bool is_awaited = vote.type == ElectionMessageType::vote
                              ? role_ == Role::candidate && vote.term == term_
                              : role_ == Role::precandidate && vote.term == term_ + 1;
  if (!is_awaited || !vote.agrees) return;
  peers_[vote.from].has_voted = true;
  if (role_ == Role::candidate)
    earlier_leases_end_ = std::max(earlier_leases_end_, now + vote.span);
  advance_campaign(now);
}

void Election::advance_campaign(Millis now) {
  const auto has_voted = [this](int member) { return peers_[member].has_voted; };
  while (is_candidate() && state_.voters.is_quorum(has_voted)) {
    if (role_ == Role::candidate) return become_leader(now);
    role_ = Role::candidate;
    ++term_;
    voted_for_ = self_;
    stand_after(now + 2 * campaign_length);
    earlier_leases_end_ = backed_leases_end();
    ask_everyone(ElectionMessageType::ask_vote);
  }
}

}  // namespace clusterctl

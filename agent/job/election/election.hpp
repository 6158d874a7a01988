// One member's part in choosing a job's leader, without sockets, disks or clocks.
//
// Terms, prevotes and changes of the voters are Raft's. Leases keep attempts apart:
//
//   - A leader has authority until one lease after the last heartbeat that a quorum has answered.
//   - It grants members a lease for one attempt, which never outlasts its authority. A member ends
//     its ranks when their lease runs out, or when it hears of a later attempt.
//   - A vote says how long leases that the voter has backed may still last. Any two quorums share a
//     voter, so a new leader knows when all earlier leases are over.
//   - A leader opens an attempt once a quorum has it, and each member has either said that its
//     earlier ranks are gone or can hold no lease any more.
//
// A member never comes back once its process has ended, so votes need not be stored.
#pragma once

#include <utility>

#include "agent/job/election/messages.hpp"

namespace clusterctl {

struct ElectionRules {
  Millis lease = 0;
  Millis outage_limit = 0;  // A member that has had no leader for so long gives up.
  Millis start_limit = 0;   // The same, before it has ever had one.

  Millis heartbeat_period() const { return std::clamp<Millis>(lease / 20, 100, 1000); }
};

class Election {
public:
  Election(int self, int members, ElectionRules rules, Millis now);

  // The controller names the first leader. Its voters are the members that have started.
  void lead_first_term(std::vector<int> voters, Millis now);

  void receive(const ElectionMessage& message, Millis now);
  // Must be called by `next_tick`.
  void tick(Millis now);
  // That member's process seems to have ended. A mistake costs no safety.
  void suspect(int member, Millis now);
  // A new link to that member may have lost what was sent before.
  void reconnect(int member, Millis now);
  // These voters are on this member's disk.
  void mark_stored(const Voters& voters, Millis now);

  // For a leader. Returns the index of the new state.
  int64_t propose(int attempt, int successor, bool is_final, std::string attachment, Millis now);
  void resign(int successor, Millis now);
  // This member stands for no further election.
  void decline_to_lead() { may_lead_ = false; }
  // Its ranks are gone for good. It still votes, until it is no longer needed.
  void leave(Millis now);

  // Whether ranks of that attempt may start now. If so, they count as live from here on.
  bool start_ranks(int attempt, Millis now);
  bool must_end_ranks(Millis now) const;
  void mark_ranks_gone(Millis now);
  int live_attempt() const { return live_attempt_; }
  Millis lease_end() const { return lease_end_; }
  // When the last lease ends that this member's answers have made possible, on any host.
  Millis backed_leases_end() const;

  std::vector<ElectionMessage> take_messages() { return std::exchange(outbox_, {}); }
  Millis next_tick() const;

  const SharedState& state() const { return state_; }
  int64_t term() const { return term_; }
  bool is_leader() const { return role_ == Role::leader; }
  bool is_candidate() const { return role_ == Role::precandidate || role_ == Role::candidate; }
  // The one of this term, or the last that this member followed.
  int leader() const { return leader_; }
  int previous_leader() const { return previous_leader_; }
  int64_t committed_index() const { return committed_index_; }
  int open_attempt() const { return open_attempt_; }
  bool is_voter(int member) const;
  // When a leader that had a quorum last answered this member.
  Millis last_contact() const { return contact_end_ - rules_.lease; }
  // When it last heard of any leader.
  Millis last_heartbeat() const { return last_heartbeat_; }
  bool has_given_up(Millis now) const;
  // It asked for votes more recently than any member that it can hear.
  bool was_last_to_stand() const { return was_last_to_stand_; }

  Millis last_heard(int member) const { return peers_.at(member).heard; }
  bool has_left(int member) const { return peers_.at(member).has_left; }
  bool is_suspected(int member) const { return peers_.at(member).is_suspected; }
  // For a leader: that member has answered its heartbeats, or has been silent for a lease.
  bool follows(int member) const { return peers_.at(member).acked != long_ago; }
  bool is_silent(int member, Millis now) const;

private:
  enum class Role { follower, precandidate, candidate, leader };

  struct Peer {
    Millis heard = long_ago;
    bool has_left = false;
    bool is_suspected = false;
    std::optional<Millis> silent_since;  // By the shared state.
    // The rest is about this member's own campaign, or its own term as leader.
    bool has_voted = false;
    Millis acked = long_ago;   // When its last ack came,
    Millis stamp = long_ago;   // the time on its own clock,
    Millis backed = long_ago;  // and ours, in the heartbeat that it answered.
    int64_t sent_index = -1;
    int64_t held_index = -1;
    int64_t stored_index = -1;
    int live_attempt = no_live_attempt;
  };

  // campaign.cpp
  void stand(Millis now);
  void ask_everyone(ElectionMessageType type);
  void answer_request(const ElectionMessage& request, Millis now);
  void count_vote(const ElectionMessage& vote, Millis now);
  void advance_campaign(Millis now);
  void stand_after(Millis time);
  bool trusts_leader(Millis now) const;

  // leader.cpp
  void become_leader(Millis now);
  void tick_as_leader(Millis now);
  void receive_ack(const ElectionMessage& ack, Millis now);
  void advance_leader(Millis now);
  bool change_voters(Millis now);
  int64_t revise_state(Millis now);
  Millis silent_since(int member) const;
  void renew_authority(Millis now);
  void send_heartbeat(int member, Millis now);
  void send_heartbeats(Millis now);
  bool has_no_earlier_ranks(int member, Millis now) const;
  Millis lease_bound(int member) const;
  bool is_without_lease(int member) const;
  void list_members_without_lease(bool is_new_attempt, Millis now);

  // election.cpp
  void follow(const ElectionMessage& heartbeat, Millis now);
  void adopt(const SharedState& state, Millis now);
  void take_lease(int attempt, Millis end);
  void step_down(Millis now);
  void send(int member, ElectionMessage message);
  void send_ack(Millis now);
  bool is_stored() const { return stored_voters_ == state_.voters; }
  Millis give_up_limit() const;

  int self_;
  ElectionRules rules_;
  std::vector<Peer> peers_;
  std::vector<ElectionMessage> outbox_;
  SharedState state_;
  Voters stored_voters_;
  Role role_ = Role::follower;
  int64_t term_ = 0;
  int voted_for_ = no_member;
  int leader_ = no_member;
  int previous_leader_ = no_member;
  int64_t leader_term_ = 0;
  bool is_leader_gone_ = false;
  bool may_lead_ = true;
  bool was_last_to_stand_ = false;
  int successor_ = no_member;
  uint32_t campaigns_ = 0;
  int deferrals_ = 0;
  Millis started_;
  Millis joined_ = long_ago;
  Millis next_campaign_ = -long_ago;
  Millis last_heartbeat_ = long_ago;
  Millis leader_stamp_ = long_ago;
  Millis backed_until_ = long_ago;
  Millis contact_end_ = long_ago;

  int live_attempt_ = no_live_attempt;
  int lease_attempt_ = no_live_attempt;
  Millis lease_end_ = long_ago;

  Millis elected_ = long_ago;
  Millis earlier_leases_end_ = long_ago;
  Millis authority_end_ = long_ago;
  Millis next_heartbeat_ = long_ago;
  Millis next_review_ = -long_ago;
  int64_t committed_index_ = -1;
  int64_t voters_index_ = 0;    // Of the last change of the voters, or the start of the term.
  int64_t attempt_index_ = -1;  // Of the state that began this leader's newest attempt.
  int64_t final_index_ = 0;
  int open_attempt_ = no_live_attempt;
};

}  // namespace clusterctl

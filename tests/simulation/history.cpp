#include "tests/simulation/history.hpp"

#include <functional>
#include <map>
#include <random>

#include "agent/job/election/election.hpp"

namespace clusterctl::simulation {
namespace {

constexpr Millis never = INT64_MAX / 8;
constexpr int resumed_attempt = 1'000'000;

struct Host {
  Election election;
  Millis clock_offset = 0;
  int64_t drift_ppm = 0;
  Millis died = never;
  Millis frozen_until = 0;
  Millis disk_stalled_until = 0;
  Millis wake = never;
  int ranks = no_live_attempt;  // The attempt whose processes exist.
  bool is_killing = false;
  bool has_left = false;
  bool is_storing = false;
  VoterRecord stored;
  // Its supervisor's.
  int64_t proposed_term = 0;
  int started_attempt = no_live_attempt;
  bool wants_restart = false;
};

class History {
public:
  History(uint32_t seed, Defect defect) : random_(seed), defect_(defect), count_(between(1, 9)) {
    const Millis lease = between(2, 8) * Millis{1000};
    rules_ = {lease, chance(50) ? never : 4 * lease, 35'000};
    std::vector<int> everyone;
    for (int member = 0; member < count_; ++member) {
      const Millis offset = between(0, 1'000'000'000);
      hosts_.push_back({Election(member, count_, rules_, offset), offset,
                        chance(70) ? (chance(50) ? 5000 : -5000) : between(-5000, 5000)});
      everyone.push_back(member);
    }
    links_.assign(count_, std::vector<Link>(count_));
    hosts_[0].election.lead_first_term(everyone, clock_of(0));
    for (int member = 0; member < count_; ++member) settle(member);
  }

  Outcome run() {
    run_until(1500);
    for (int left = between(1, 12); left > 0; --left, ++outcome_.faults) {
      plant_fault();
      run_until(now_ + between(0, chance(50) ? 600 : static_cast<int>(2 * rules_.lease)));
    }
    const std::vector<int> majority = connect_a_majority();
    const int before = newest_started_;
    for (const Millis limit = now_ + 3 * rules_.lease + 20'000; now_ < limit;) {
      for (int member = 0; member < count_; ++member) restart_on(member);
      run_until(now_ + rules_.lease + 3000);
      outcome_.has_progressed = newest_started_ > before;
      if (outcome_.has_progressed && !outcome_.was_resumed) break;
    }
    outcome_.was_progress_due =
        !majority.empty() && !is_stopped_ &&
        std::ranges::all_of(majority, [this](int member) { return is_alive(member); });
    outcome_.terms = static_cast<int>(leaders_.size());
    return outcome_;
  }

private:
  struct Link {
    bool is_cut = false;
    Millis last_arrival = 0;
  };

  int between(int least, int most) {
    return least + static_cast<int>(random_() % static_cast<uint32_t>(most - least + 1));
  }
  bool chance(int percent) { return between(1, 100) <= percent; }
  bool is_alive(int member) const { return hosts_[member].died == never; }
  bool is_awake(int member) const {
    return is_alive(member) && hosts_[member].frozen_until <= now_;
  }
  Millis clock_of(int member) const {
    return hosts_[member].clock_offset + now_ + now_ * hosts_[member].drift_ppm / 1'000'000;
  }

  void at(Millis time, std::function<void()> action) { events_.emplace(time, std::move(action)); }

  // A frozen host does it once it thaws, and a dead one never.
  void on_host(int member, Millis time, std::function<void()> action) {
    at(time, [this, member, action = std::move(action)] {
      if (!is_alive(member)) return;
      if (!is_awake(member)) return on_host(member, hosts_[member].frozen_until, action);
      action();
      settle(member);
    });
  }

  void run_until(Millis end) {
    while (!events_.empty() && events_.begin()->first <= end && outcome_.overlap.empty()) {
      const auto event = events_.extract(events_.begin());
      now_ = event.key();
      event.mapped()();
    }
    now_ = end;
  }

  // What a shim and its supervisor do after each event.
  void settle(int member) {
    Host& host = hosts_[member];
    Election& election = host.election;
    election.tick(clock_of(member));
    if (election.has_given_up(clock_of(member))) return crash(member);
    enforce_lease(member);
    if (election.is_leader()) supervise(member);
    store_voters(member);
    for (ElectionMessage& message : election.take_messages()) transmit(std::move(message));

    Millis due = election.next_tick();
    if (!host.is_killing && election.lease_end() > clock_of(member))
      due = std::min(due, election.lease_end());
    const Millis wake = now_ + std::clamp<Millis>(due - clock_of(member), 1, 1000);
    if (wake >= host.wake && host.wake > now_) return;
    host.wake = wake;
    on_host(member, wake, [] {});
  }

  void enforce_lease(int member) {
    Host& host = hosts_[member];
    if (host.is_killing || !host.election.must_end_ranks(clock_of(member))) return;
    if (defect_ == Defect::ranks_outlive_their_lease && host.election.state().attempt == host.ranks)
      return;
    host.is_killing = true;
    on_host(member, now_ + between(0, 400), [this, member] { end_ranks(member); });
  }

  void end_ranks(int member) {
    hosts_[member].is_killing = false;
    hosts_[member].ranks = no_live_attempt;
    hosts_[member].election.mark_ranks_gone(clock_of(member));
  }

  void store_voters(int member) {
    Host& host = hosts_[member];
    const SharedState& state = host.election.state();
    if (host.is_storing || host.stored.voters == state.voters) return;
    host.is_storing = true;
    const VoterRecord record{.version = state.version, .voters = state.voters};
    on_host(member, std::max(now_, host.disk_stalled_until) + between(1, 50),
            [this, member, record] {
              hosts_[member].is_storing = false;
              hosts_[member].stored = record;
              hosts_[member].election.mark_stored(record.voters, clock_of(member));
            });
  }

  // The worst supervisor there could be: it restarts at any moment, and ends no rank itself.
  void supervise(int member) {
    Host& host = hosts_[member];
    Election& election = host.election;
    if (leaders_.try_emplace(election.term(), member).first->second != member)
      outcome_.overlap = "term " + std::to_string(election.term()) + " has two leaders";
    if (election.committed_index() < 0 || election.state().is_final) return;
    const bool is_new_term = std::exchange(host.proposed_term, election.term()) != election.term();
    const bool is_open = election.open_attempt() == election.state().attempt;
    if (is_new_term || (is_open && std::exchange(host.wants_restart, false))) {
      election.propose(election.state().attempt + 1, between(0, count_ - 1), false, "",
                       clock_of(member));
    }
    const int attempt = election.open_attempt();
    if (attempt == no_live_attempt || std::exchange(host.started_attempt, attempt) == attempt)
      return;
    for (int other = 0; other < count_; ++other) {
      if (other != member && chance(30)) continue;
      // The order may come at once, or long after it was given.
      for (const int delay : {0, 60, between(0, 20'000)})
        on_host(other, now_ + delay, [this, other, attempt] { start_ranks(other, attempt); });
    }
  }

  void start_ranks(int member, int attempt) {
    Host& host = hosts_[member];
    if (host.is_killing || !host.election.start_ranks(attempt, clock_of(member))) return;
    host.ranks = attempt;
    note_start(attempt);
  }

  void note_start(int attempt) {
    const auto complain = [&](int other) {
      outcome_.overlap = "attempt " + std::to_string(attempt) + " started beside attempt " +
                         std::to_string(other) + " at " + std::to_string(now_) + " ms";
    };
    if (attempt < newest_started_) complain(newest_started_);
    if (attempt > std::exchange(newest_started_, std::max(newest_started_, attempt)))
      ++outcome_.attempts;
    for (int member = 0; member < count_; ++member) {
      const Host& host = hosts_[member];
      // Ranks that have just thawed get the moment that it takes to kill them.
      const bool runs = is_alive(member) && now_ > host.frozen_until + 400;
      if (runs && host.ranks != no_live_attempt && host.ranks != attempt) complain(host.ranks);
    }
  }

  void transmit(ElectionMessage message) {
    Link& link = links_[message.from][message.to];
    if (defect_ == Defect::votes_hide_leases && message.type == ElectionMessageType::vote)
      message.span = 0;
    if (link.is_cut || !is_alive(message.to)) return forge_answer(message);
    // A link keeps its order, but one that was replaced may still deliver, late.
    link.last_arrival = std::max(link.last_arrival, now_ + between(0, is_slow_ ? 900 : 20));
    if (is_slow_ && chance(5)) deliver(message, now_ + between(0, 15'000));
    deliver(message, link.last_arrival);
  }

  void deliver(const ElectionMessage& message, Millis time) {
    on_host(message.to, time, [this, message] {
      hosts_[message.to].election.receive(message, clock_of(message.to));
    });
  }

  // Every member that cannot be reached is taken to agree.
  void forge_answer(const ElectionMessage& request) {
    using enum ElectionMessageType;
    if (defect_ != Defect::minority_passes_for_majority) return;
    if (request.type != ask_prevote && request.type != ask_vote && request.type != heartbeat)
      return;
    deliver({.type = request.type == ask_prevote ? prevote
                     : request.type == ask_vote  ? vote
                                                 : ack,
             .from = request.to,
             .to = request.from,
             .term = request.term,
             .version = request.version,
             .stamp = now_,
             .echo = request.stamp,
             .agrees = true},
            now_ + 1);
  }

  void set_link(int from, int to, bool is_cut) {
    if (!std::exchange(links_[from][to].is_cut, is_cut) || is_cut) return;
    on_host(from, now_, [this, from, to] { hosts_[from].election.reconnect(to, clock_of(from)); });
  }

  void set_links(const std::function<bool(int, int)>& is_cut) {
    for (int from = 0; from < count_; ++from) {
      for (int to = 0; to < count_; ++to) {
        if (from != to) set_link(from, to, is_cut(from, to));
      }
    }
  }

  void crash(int member) { hosts_[member].died = std::min(hosts_[member].died, now_); }

  void restart_on(int member) {
    on_host(member, now_, [this, member] { hosts_[member].wants_restart = true; });
  }

  int pick_victim() {
    for (int member = 0; member < count_; ++member) {
      if (is_alive(member) && hosts_[member].election.is_leader() && chance(50)) return member;
    }
    return between(0, count_ - 1);
  }

  void plant_fault() {
    const int victim = pick_victim();
    const int other = between(0, count_ - 1);
    Host& host = hosts_[victim];
    const auto sides = static_cast<uint32_t>(random_());
    const auto side = [sides](int member) { return (sides >> static_cast<unsigned>(member)) & 1U; };
    const int length = between(0, static_cast<int>(3 * rules_.lease));
    const auto as_victim = [&](const std::function<void(Election&, Millis)>& action) {
      on_host(victim, now_,
              [this, victim, action] { action(hosts_[victim].election, clock_of(victim)); });
    };
    switch (between(0, 15)) {
      case 0:
        return crash(victim);
      case 1:
        host.frozen_until = std::max(host.frozen_until, now_ + length);
        return;
      case 2:
        host.disk_stalled_until = now_ + length;
        return;
      case 3:
      case 4:
        return set_links([&](int from, int to) { return side(from) != side(to); });
      case 5:
        return set_links([&](int from, int to) { return from == victim || to == victim; });
      case 6:
        return set_links([&](int, int) { return chance(35); });
      case 7:
      case 8:
        return set_links([](int, int) { return false; });
      case 9:
        is_slow_ = !is_slow_;
        return;
      case 10:
        return as_victim([other](Election& election, Millis now) { election.resign(other, now); });
      case 11:
        return as_victim([](Election& election, Millis now) {
          if (election.leader() != no_member) election.suspect(election.leader(), now);
        });
      case 12:
        return chance(50) ? shut_down(victim, other) : resume(side);
      case 13:
        return as_victim([this, stops = chance(20)](Election& election, Millis now) {
          if (!election.is_leader()) return;
          is_stopped_ |= stops;
          election.propose(election.state().attempt, no_member, is_stopped_, "", now);
        });
      default:
        return restart_on(victim);
    }
  }

  void shut_down(int member, int successor) {
    hosts_[member].has_left = true;
    on_host(member, now_, [this, member, successor] {
      end_ranks(member);
      hosts_[member].election.leave(clock_of(member));
      hosts_[member].election.resign(successor, clock_of(member));
    });
    at(now_ + between(0, 3000), [this, member] { crash(member); });
  }

  // The controller reaches some hosts, ends their members, and waits out the leases they backed.
  void resume(const std::function<bool(int)>& is_chosen) {
    const auto is_reached = [&](int member) {
      return is_chosen(member) && hosts_[member].frozen_until <= now_;
    };
    VoterRecord newest;
    Millis wait = 0;
    for (int member = 0; member < count_; ++member) {
      if (!is_reached(member)) continue;
      const Host& host = hosts_[member];
      if (newest.is_older_than(host.stored)) newest = host.stored;
      wait = std::max(wait, is_alive(member)
                                ? host.election.backed_leases_end() - clock_of(member)
                                : host.died + rules_.lease + lease_margin_ms(rules_.lease) - now_);
    }
    const auto is_unheard = [&](int member) { return !is_reached(member); };
    if (newest.version.term == 0 || newest.voters.may_be_quorum(is_unheard) || outcome_.was_resumed)
      return;
    outcome_.was_resumed = true;
    for (int member = 0; member < count_; ++member) {
      if (is_reached(member)) crash(member);
    }
    at(now_ + wait, [this] { note_start(resumed_attempt); });
  }

  // The others stay as they are. Returns no members if too few are left.
  std::vector<int> connect_a_majority() {
    std::vector<int> members;
    for (int member = 0; member < count_; ++member) {
      if (is_alive(member) && !hosts_[member].has_left) members.push_back(member);
    }
    if (2 * std::ssize(members) <= count_) return {};
    while (2 * std::ssize(members) > count_ + 2 && chance(60))
      members.erase(members.begin() + between(0, static_cast<int>(members.size()) - 1));
    is_slow_ = false;
    Millis calm = now_;
    for (const int member : members) {
      calm = std::max({calm, hosts_[member].frozen_until, hosts_[member].disk_stalled_until});
      for (const int other : members) set_link(member, other, false);
    }
    run_until(calm);
    return members;
  }

  std::mt19937 random_;
  Defect defect_;
  int count_;
  ElectionRules rules_;
  std::vector<Host> hosts_;
  std::vector<std::vector<Link>> links_;
  std::multimap<Millis, std::function<void()>> events_;
  std::map<int64_t, int> leaders_;
  Millis now_ = 0;
  int newest_started_ = no_live_attempt;
  bool is_slow_ = false;
  bool is_stopped_ = false;
  Outcome outcome_;
};

}  // namespace

Outcome run_history(uint32_t seed, Defect defect) {
  return History(seed, defect).run();
}

}  // namespace clusterctl::simulation

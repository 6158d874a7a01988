// A shim's dealings with the supervisor, which it runs for as long as it leads.
#include "agent/job/shim/shim.hpp"
#include "agent/job/shim/watched_process.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

// A host whose supervisors keep dying at once leaves the task to others.
constexpr int max_early_exits = 3;
constexpr Duration early_exit = 2s;
constexpr int64_t sessions_a_term = int64_t{1} << 32U;

}  // namespace

void Shim::follow_leadership() {
  if (supervisor_ && (!election_.is_leader() || election_.term() != supervisor_->term))
    supervisor_.reset();
  if (!election_.is_leader()) return;
  if (!supervisor_ && election_.committed_index() >= 0) start_supervisor();
  if (!supervisor_) return;
  if (supervisor_->has_ended && !election_.state().is_final) {
    election_.resign(election_.state().successor, now());
    supervisor_.reset();
    return;
  }
  if (now() >= next_review_) {
    next_review_ = now() + std::min<Millis>(250, rules_.heartbeat_period());
    for (int member = 0; member < std::ssize(supervisor_->relays); ++member) review_member(member);
  }
  answer_shared_states();
}

void Shim::start_supervisor() {
  const size_t members = start_.voters.members.size();
  supervisor_ = std::make_unique<Supervisor>();
  supervisor_->term = election_.term();
  supervisor_->relays.resize(members);
  supervisor_->is_told_absent.resize(members);
  supervisor_->is_told_left.resize(members);
  next_review_ = 0;
  FdPair pair = make_socket_pair();
  supervisor_->link.emplace(std::move(pair.ours));
  try {
    supervisor_->child.emplace(
        Command{.arguments = {own_program_path(), "supervisor", start_.job.id},
                .input = pair.theirs.get()});
  } catch (const Error&) {
    election_.decline_to_lead();
    supervisor_->has_ended = true;
    return;
  }
  StartSupervisor start{start_.job, start_.voters, start_.index, start_.secret, start_.secrets};
  if (election_.term() == 1) {
    start.files = first_files_;
  } else {
    start.predecessor = std::max(0, election_.previous_leader());
    start.silent_ms = now() - election_.last_heartbeat();
    start.state_age_ms = now() - attachment_time_;
    start.attachment = election_.state().attachment;
  }
  supervisor_->link->send(start);
  supervisor_->watching.emplace(TaskGroup::Failure::fatal).spawn(watch_supervisor());
}

Task<> Shim::watch_supervisor() {
  const Deadline started = Clock::now();
  co_await watch_process(*supervisor_->link, supervisor_pid(), host_timeout_,
                         std::bind_front(&Shim::receive_from_supervisor, this));
  const ExitStatus status = co_await supervisor_->child->wait();
  if (!status.ok() && Clock::now() < started + early_exit && ++early_exits_ == max_early_exits)
    election_.decline_to_lead();
  supervisor_->has_ended = true;
  changed_.notify();
}

void Shim::receive_from_supervisor(Frame frame) {
  if (!election_.is_leader() || election_.term() != supervisor_->term) return;
  if (frame.kind == ShareState::kind) {
    auto share = unpack<ShareState>(std::move(frame));
    const int64_t index =
        election_.propose(share.opens_attempt ? share.attempt : no_live_attempt, share.successor,
                          share.is_final, std::move(share.attachment), now());
    supervisor_->unanswered.emplace_back(index, share.opens_attempt);
    send_election_messages();
    changed_.notify();
    return;
  }
  const auto request = unpack<ToRunner>(std::move(frame));
  if (request.member != every_member) return relay_to_runner(request.member, request.attachment);
  for (int member = 0; member < std::ssize(supervisor_->relays); ++member)
    relay_to_runner(member, request.attachment);
}

void Shim::relay_to_runner(int member, const std::string& command) {
  Relay& relay = supervisor_->relays.at(member);
  if (relay.session() == 0) return;
  member == start_.index ? send_to_runner(command) : links_.send(member, relay.push(command));
}

// A member has a session for as long as it answers. After a silence it joins afresh, as a spare.
void Shim::review_member(int member) {
  Supervisor& supervisor = *supervisor_;
  if (!election_.is_leader() || supervisor.is_told_left[member]) return;
  Relay& relay = supervisor.relays[member];
  const auto tell = [&](EventType type, std::string why) {
    relay = Relay();
    const Millis heard = std::max(election_.last_heard(member), election_.last_heartbeat());
    supervisor.link->send(
        RunnerEvent{.event_type = type,
                    .index = member,
                    .cause = {.message = std::move(why)},
                    .silent_ms = type == EventType::away && heard > 0 ? now() - heard : 0});
  };
  if (election_.has_left(member) || !election_.is_voter(member)) {
    supervisor.is_told_left[member] = true;
    tell(EventType::left, "its runner was killed or frozen, or the host went down");
  } else if (election_.is_suspected(member)) {
    supervisor.is_told_left[member] = true;
    tell(EventType::left, "its shim was killed, or the host went down");
  } else if (election_.is_silent(member, now())) {
    if (supervisor.is_told_absent[member]) return;
    supervisor.is_told_absent[member] = true;
    tell(EventType::away,
         format_text("it was silent for {} s", in_seconds(Duration(rules_.lease))));
  } else if (relay.session() == 0 && (member == start_.index || election_.follows(member))) {
    const bool is_first = election_.term() == 1 && !supervisor.is_told_absent[member];
    supervisor.is_told_absent[member] = false;
    relay = Relay(election_.term() * sessions_a_term + ++sessions_);
    if (member == start_.index) {
      relay_leader_ = member;
      begin_session(relay.session());
    }
    const RunnerCommand join{.type = is_first ? CommandType::join : CommandType::rejoin};
    relay_to_runner(member, Codec<RunnerCommand>::encode(join));
  }
}

void Shim::answer_shared_states() {
  for (auto& waiting = supervisor_->unanswered; !waiting.empty(); waiting.pop_front()) {
    const auto [index, opens_attempt] = waiting.front();
    if (election_.committed_index() < index ||
        (opens_attempt && election_.open_attempt() != election_.state().attempt)) {
      return;
    }
    supervisor_->link->send(StateShared{});
  }
}

}  // namespace clusterctl

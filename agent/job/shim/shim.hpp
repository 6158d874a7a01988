// A host's membership of a job. The shim takes part in the election, holds the ranks' lease, runs
// the supervisor while it leads, and relays between the supervisor and the runners. It never waits
// for a disk, so a stalled one does not make the host seem lost.
#pragma once

#include "agent/job/election/election.hpp"
#include "agent/job/runner/temp_dirs.hpp"
#include "agent/job/shim/relay.hpp"
#include "agent/job/shim/wake_timer.hpp"
#include "agent/link/messages.hpp"
#include "agent/link/supervisor_messages.hpp"
#include "common/async/child.hpp"

namespace clusterctl {

class Shim {
public:
  // Throws Error.
  Shim(StartRunner start, TempDirs temp_dirs);

  // Returns the runner's answer for the controller.
  Task<Frame> start_runner();
  // Until the runner has ended, and the job needs this member no more.
  Task<> run();

private:
  struct Supervisor {
    int64_t term = 0;
    std::optional<MessageStream> link;
    std::optional<Child> child;  // Killed before its link closes, so that it does nothing more.
    std::deque<std::pair<int64_t, bool>> unanswered;  // Indexes, and whether each opens an attempt.
    std::vector<Relay> relays;
    std::vector<bool> is_told_absent;
    std::vector<bool> is_told_left;
    bool has_ended = false;
    std::optional<TaskGroup> watching;
  };

  // shim.cpp
  static Millis now();
  void step();
  void send_election_messages();
  void receive(int member, PeerMessage message);
  void resend(int member);
  void store_voters();
  Task<> write_voters(VoterRecord record);
  void show_contact();
  void give_up(bool may_announce);
  bool is_done() const;
  Task<> serve_local();
  Task<> answer_local(Fd socket);
  void begin(BeginJob request);
  void stop(const StopJob& request);
  void withdraw(MessageStream& caller);
  bool has_contact() const;

  // runner_side.cpp
  Task<> watch_runner(MessageStream& link);
  Task<> await_runner_end();
  Task<> await_exit();
  Task<> await_child();
  void receive_from_runner(Frame frame);
  void send_to_runner(const RunnerCommand& command);
  void send_to_runner(std::string command);
  void begin_session(int64_t session);
  void report(RunnerEvent event);
  void relay_to_supervisor(std::string event);
  void enforce_lease();
  Task<> kill_ranks();
  pid_t supervisor_pid() const;

  // supervisor_side.cpp
  void follow_leadership();
  void start_supervisor();
  Task<> watch_supervisor();
  void receive_from_supervisor(Frame frame);
  void relay_to_runner(int member, const std::string& command);
  void review_member(int member);
  void answer_shared_states();

  StartRunner start_;
  TempDirs temp_dirs_;
  Duration host_timeout_;
  ElectionRules rules_;
  Election election_;
  std::string socket_name_;
  std::unique_ptr<AsyncFd> socket_;
  std::optional<TaskGroup> contact_;
  WakeTimer wake_timer_;
  Event changed_;

  Voters written_voters_;
  bool is_writing_voters_ = false;
  StateVersion seen_version_;
  std::string seen_attachment_;
  Millis attachment_time_ = 0;
  Millis next_review_ = 0;
  std::optional<StopJob> stop_;
  bool has_last_command_ = false;  // Its runner has been told how the job ended.
  bool has_given_up_ = false;      // It then answers no other member.
  std::optional<Millis> left_;

  std::optional<Child> child_;  // The runner, or the host service that runs it.
  MessageStream* runner_ = nullptr;
  pid_t runner_pid_ = 0;
  std::string runner_end_;
  bool has_runner_exited_ = false;  // By itself, as far as we know.
  Event runner_ended_;
  Relay relay_;
  int relay_leader_ = no_member;
  std::optional<int> wanted_lease_;
  bool is_killing_ = false;

  StartingFiles first_files_;
  std::unique_ptr<Supervisor> supervisor_;
  int64_t sessions_ = 0;
  int early_exits_ = 0;  // Of supervisors.

  PeerLinks links_;
  TaskGroup tasks_{TaskGroup::Failure::fatal};
};

}  // namespace clusterctl

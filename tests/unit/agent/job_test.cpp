#include <gmock/gmock.h>

#include <algorithm>

#include "agent/job/runner/mpi_stubs.hpp"
#include "agent/job/supervisor/job_machine.hpp"
#include "agent/link/tls.hpp"

namespace clusterctl {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class ThreeHosts : public testing::Test {
public:
  void all_report(EventType event_type) {
    for (int i = 0; i < 3; ++i) machine.receive({.event_type = event_type, .index = i});
  }
  void start() {
    for (const EventType event_type :
         {EventType::joined, EventType::ready, EventType::rank_started})
      all_report(event_type);
  }
  std::vector<CommandType> actions() {
    std::vector<CommandType> taken;
    for (const auto& dispatch : machine.take_commands()) taken.push_back(dispatch.command.type);
    return taken;
  }

  const Job job{.id = "j", .hosts = {{"a", 0, 1}, {"b", 1, 1}, {"c", 2, 1}}};
  JobMachine machine{job};
};

TEST_F(ThreeHosts, SucceedsOnlyOnceEveryHostIsClean) {
  start();
  EXPECT_THAT(actions(), ElementsAre(CommandType::start_ranks));
  for (int i = 0; i < 3; ++i)
    machine.receive({.event_type = EventType::rank_ended, .index = i, .rank_end = {.rank = i}});
  EXPECT_THAT(actions(), ElementsAre(CommandType::end_ranks));
  EXPECT_EQ(machine.state(), JobState::running);
  all_report(EventType::ranks_gone);
  EXPECT_EQ(machine.state(), JobState::succeeded);
}

TEST_F(ThreeHosts, TheCrashIsBlamedInWhateverOrderTheNewsArrives) {
  const std::vector<RunnerEvent> event_type = {
      {.event_type = EventType::rank_ended, .index = 0, .rank_end = {.rank = 0, .exit_code = 75}},
      {.event_type = EventType::rank_ended,
       .index = 1,
       .rank_end = {.rank = 1, .signal = "SIGSEGV"}},
      {.event_type = EventType::rank_ended,
       .index = 2,
       .rank_end = {.rank = 2, .signal = "SIGABRT"}},
      {.event_type = EventType::launcher_failed, .index = 0}};
  std::array command = {0, 1, 2, 3};
  do {
    machine = JobMachine(job);
    start();
    for (const int i : command) machine.receive(event_type[i]);
    all_report(EventType::ranks_gone);
    const Cause cause = machine.diagnosis().cause;
    EXPECT_EQ(std::tuple(cause.host, cause.rank, cause.signal), std::tuple("b", 1, "SIGSEGV"));
  } while (std::ranges::next_permutation(command).found);
}

TEST_F(ThreeHosts, WhatDiesAfterAStopIsInnocent) {
  start();
  machine.stop({});
  machine.receive({.event_type = EventType::rank_ended, .index = 0, .rank_end = {.exit_code = 75}});
  machine.lose_runner(1, "gone");
  machine.expire_ending();
  EXPECT_EQ(machine.state(), JobState::stopped);
}

TEST_F(ThreeHosts, ARunnerThatNeverComesEndsTheJobBeforeAnyRank) {
  for (const int i : {0, 2}) machine.receive({.event_type = EventType::ready, .index = i});
  machine.expire_joining();
  EXPECT_THAT(actions(), ElementsAre(CommandType::end_ranks));
  for (const int i : {0, 2}) machine.receive({.event_type = EventType::ranks_gone, .index = i});
  EXPECT_EQ(machine.diagnosis().cause.host, "b");
}

TEST_F(ThreeHosts, TimeLimitsSpareARunningJobAndNameALateHost) {
  all_report(EventType::ready);
  for (const int i : {0, 1}) machine.receive({.event_type = EventType::rank_started, .index = i});
  JobMachine late = machine;
  machine.receive({.event_type = EventType::rank_started, .index = 2});
  machine.expire_joining();
  machine.expire_starting();
  EXPECT_FALSE(machine.is_ending());
  late.expire_starting();
  late.expire_ending();
  EXPECT_EQ(late.diagnosis().cause.host, "c");
}

TEST(Hook, KeepsOnlyTheDaemonsOwnArguments) {
  EXPECT_THAT(
      daemon_arguments({"clusterctl-1", "( test ! -r ./.profile || . ./.profile;",
                        "PRTE_PREFIX=/x;export PRTE_PREFIX;/x/bin/prted", "--daemonize",
                        "--prtemca", "prte_hnp_uri", R"("a@0.0;tcp://b")", ")"}),
      ElementsAre("--leave-session-attached", "--prtemca", "prte_hnp_uri", "a@0.0;tcp://b"));
}

Task<> echo_once(Fd socket, std::string secret) {
  const auto stream = co_await secure(std::make_unique<FdStream>(std::move(socket)),
                                      TlsRole::server, std::move(secret));
  std::string heard = co_await stream->read();
  co_await stream->write(std::move(heard));
}

Task<std::string> call_echo(std::string our_secret, std::string their_secret) {
  FdPair pair = make_socket_pair();
  TaskGroup server;
  server.spawn(echo_once(std::move(pair.theirs), std::move(their_secret)));
  const auto stream = co_await secure(std::make_unique<FdStream>(std::move(pair.ours)),
                                      TlsRole::client, std::move(our_secret));
  co_await stream->write("hello");
  co_return co_await stream->read();
}

TEST(Link, OpensOnlyToTheSameSecret) {
  EXPECT_EQ(run_to_end(within(60s, call_echo("secret", "secret"))), "hello");
  EXPECT_THAT([] { run_to_end(within(60s, call_echo("secret", "another"))); },
              testing::ThrowsMessage<Error>(HasSubstr("link between hosts failed")));
}

}  // namespace
}  // namespace clusterctl

#include <gtest/gtest.h>

#include "common/async/child.hpp"

namespace clusterctl {
namespace {

Task<int> at_once() {
  co_return 1;
}

Task<int> sum_of_ones(int count) {
  int sum = 0;
  for (int i = 0; i < count; ++i) sum += co_await at_once();
  co_return sum;
}

Task<> hold_for_ever(Semaphore& semaphore) {
  const auto permit = co_await semaphore.acquire();
  co_await sleep_for(1h);
}

Task<> fail_soon() {
  co_await yield();
  throw Error("soon");
}

TEST(Task, ALoopOfTasksThatNeverWaitUsesNoStack) {
  EXPECT_EQ(run_to_end(sum_of_ones(1'000'000)), 1'000'000);
}

TEST(Task, ATimeLimitCancelsAndReleasesWhatWasHeld) {
  Semaphore semaphore(1);
  EXPECT_THROW(run_to_end(within(1ms, hold_for_ever(semaphore))), Timeout);
  EXPECT_NE(run_to_end(within(10s, semaphore.acquire())), nullptr);
}

TEST(TaskGroup, AFailureIsHeardWithoutWaitingForTheRest) {
  Semaphore semaphore(1);
  TaskGroup group;
  group.spawn(hold_for_ever(semaphore));
  group.spawn(fail_soon());
  EXPECT_THROW(run_to_end(group.join()), Error);
  EXPECT_FALSE(group.idle());
}

Task<> fail_by_a_bug() {
  co_await yield();
  throw std::out_of_range("no such rank");
}

Task<> run_unjoined(Task<> task, TaskGroup::Failure kind) {
  TaskGroup group(kind);
  group.spawn(std::move(task));
  while (!group.idle()) co_await yield();
}

// What the process's two handlers hear of a task that nobody joins.
std::vector<std::string> heard_of(Task<> task, TaskGroup::Failure kind) {
  std::vector<std::string> heard;
  TaskGroup::log_failure = [&](const Error&) { heard.emplace_back("logged"); };
  const FatalFailureHandler handler([&](const Error& error) { heard.emplace_back(error.what()); });
  run_to_end(run_unjoined(std::move(task), kind));
  TaskGroup::log_failure = nullptr;
  return heard;
}

TEST(TaskGroup, AFailureThatNobodyJoinsIsLoggedOrEndsTheProcess) {
  using enum TaskGroup::Failure;
  EXPECT_EQ(heard_of(fail_soon(), expected), std::vector<std::string>());
  EXPECT_EQ(heard_of(fail_soon(), logged), std::vector<std::string>{"logged"});
  EXPECT_EQ(heard_of(fail_soon(), fatal).size(), 2);
  EXPECT_EQ(heard_of(fail_by_a_bug(), expected),
            (std::vector<std::string>{"logged", "internal error: no such rank"}));
}

TEST(Capture, GivesOutputErrorsAndStatus) {
  const auto run =
      run_to_end(capture({.arguments = {"/bin/sh", "-c", "echo a; echo b >&2; exit 3"}}, 60s));
  EXPECT_EQ(run.output, "a\n");
  EXPECT_EQ(run.error_output, "b\n");
  EXPECT_EQ(run.status.describe(), "exited with status 3");
}

TEST(Capture, TellsAMissingProgramFromOneThatHangs) {
  EXPECT_THROW(run_to_end(capture({.arguments = {"/bin/sleep", "1000"}}, 10ms)), Timeout);
  try {
    run_to_end(capture({.arguments = {"/no/such/program"}}, 60s));
    FAIL();
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), "cannot run /no/such/program: No such file or directory");
  }
}

}  // namespace
}  // namespace clusterctl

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

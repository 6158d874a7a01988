#include "agent/job/diagnostics/error_tail.hpp"

#include <gmock/gmock.h>

#include <random>

namespace clusterctl {
namespace {

using testing::EndsWith;
using testing::StartsWith;

const Signatures signatures = {{.name = "peer", .patterns = {"closed"}, .fault = Fault::peer},
                               {.name = "oom", .patterns = {"out of memory"}},
                               {.name = "module", .patterns = {"No module named"}},
                               {.name = "shm", .patterns = {"extend ... failed"}, .fix = "grow"}};

// Each text is written at once, `pause_us` after the one before.
ErrorTail error_in(const Strings& writes, int64_t pause_us = 100'000) {
  OutputLines lines;
  int64_t now_us = 0;
  for (const auto& text : writes) {
    now_us += pause_us;
    for (const auto& line : split(text, '\n')) lines.push_back({now_us, now_us, line});
  }
  return find_error_tail(lines, signatures);
}

std::string raised(const std::string& message, const std::string& function = "<module>") {
  return format_text(
      "Traceback (most recent call last):\n  File \"t.py\", line 2, in {}\n    check('out of "
      "memory')\n{}",
      function, message);
}

std::string of_rank(int rank, const std::string& text) {
  Strings lines = split(text, '\n');
  for (auto& line : lines) line.insert(0, format_text("[rank{}]: ", rank));
  return join(lines, "\n");
}

std::string torchrun_report(int rank, int code) {
  return raised(
      format_text("torch.ChildFailedError: \n====\nRoot Cause (first observed failure):\n[0]:\n  "
                  "rank      : {} "
                  "(local_rank: 0)\n  exitcode  : {} (pid: 7)\n====",
                  rank, code));
}

const std::string because =
    "\n\nThe above exception was the direct cause of the following exception:\n\n";
const std::string handling =
    "\n\nDuring handling of the above exception, another exception occurred:\n\n";

TEST(ErrorTail, FindsTheLastExceptionUnderPyTorchsTagsAndLaterNoise) {
  const ErrorTail words = error_in(
      {raised("OSError: survived"), of_rank(3, raised("KeyError: 'x'")), "destroy was not called"});
  EXPECT_EQ(words.text, "KeyError: 'x'");
  EXPECT_EQ(words.traceback.size(), 4U);
  EXPECT_FALSE(words.fault);
}

TEST(ErrorTail, ACauseOutranksTheVictimsWordsThatFollowIt) {
  const ErrorTail words = error_in({"extend /dev/shm failed", "closed"});
  EXPECT_EQ(std::tuple(words.text, words.signature, words.fix),
            std::tuple("extend /dev/shm failed", "shm", "grow"));
  EXPECT_EQ(error_in({"failed to extend it", "closed"}).fault, Fault::peer);
  EXPECT_EQ(error_in({"extend /dev/shm failed", raised("RuntimeError: NCCL error")}).fix, "grow");
}

TEST(ErrorTail, ASignatureExplainsTheExceptionAndDoesNotOutvoteIt) {
  EXPECT_EQ(error_in({"retrying after out of memory", raised("KeyError: 'x'")}).signature, "");
  const std::string import = raised("ImportError: No module named apex", "load");
  EXPECT_EQ(error_in({import + handling + raised("KeyError: 'x'")}).signature, "");
  const ErrorTail words = error_in({import + because + raised("KeyError: 'x'")});
  EXPECT_EQ(std::tuple(words.text, words.signature),
            std::tuple("KeyError: 'x'; caused by ImportError: No module named apex", "module"));
}

TEST(ErrorTail, AVictimStaysOneWhenItsCleanUpFails) {
  EXPECT_EQ(error_in({raised("RuntimeError: closed") + handling + raised("OSError")}).fault,
            Fault::peer);
}

TEST(ErrorTail, WhatWasLoggedOrRaisedAtExitIsNotTheCause) {
  constexpr int64_t later = 5'000'000;
  EXPECT_EQ(error_in({raised("OSError: flaky", "load"), "no data"}, later).text, "no data");
  EXPECT_EQ(error_in({raised("OSError: real"), "uploading the run"}, later).text, "OSError: real");
  EXPECT_EQ(error_in({raised("OSError: real", "main"), "wandb: Synced"}, later).text,
            "OSError: real");
  const std::string at_exit = "Exception ignored in: <function>\n" + raised("TypeError", "__del__");
  EXPECT_EQ(error_in({raised("KeyError: 'x'"), at_exit}).text, "KeyError: 'x'");
  EXPECT_EQ(error_in({"no data", at_exit}).text, "no data");
}

TEST(ErrorTail, AGroupNamesWhatItHolds) {
  EXPECT_EQ(error_in({"  + Exception Group Traceback (most recent call last):\n"
                      "  |   File \"t.py\", line 1, in <module>\n"
                      "  | ExceptionGroup: two\n  +-+---- 1 ----\n    | ValueError: a\n"
                      "    +---- 2 ----\n    | KeyError: b\n    +----"})
                .text,
            "ExceptionGroup: two ValueError: a KeyError: b");
}

TEST(ErrorTail, BehindTorchrunItIsTheWorkerThatFailedFirst) {
  const std::string victim = of_rank(0, raised("RuntimeError: closed"));
  EXPECT_EQ(error_in({"loss is nan", victim, torchrun_report(1, 1)}).text,
            "worker 1 exited with status 1: loss is nan");
  EXPECT_THAT(error_in({"  what():  bad size", victim, torchrun_report(1, -6)}).text,
              EndsWith("SIGABRT: bad size"));
  EXPECT_EQ(error_in({victim, torchrun_report(0, 1)}).fault, Fault::peer);
  const std::string both = raised(
      "ChildFailedError: \n  rank : 1\n  exitcode : -9\nRoot Cause\n  rank : 0\n  exitcode : 1");
  EXPECT_EQ(error_in({victim, both}).text, "worker 1 was killed by SIGKILL");
}

TEST(ErrorTail, WorkersThatWriteIntoEachOthersTracebacksAreToldApart) {
  std::mt19937 random(2);
  for (int round = 0; round < 100; ++round) {
    std::vector<Strings> workers;
    for (int rank = 0; rank < 4; ++rank)
      workers.push_back(
          split(of_rank(rank, raised(rank == 2 ? "KeyError: 'x'" : "OSError: closed")), '\n'));
    Strings lines;
    while (!workers.empty()) {
      Strings& worker = workers[random() % workers.size()];
      lines.push_back(worker.front());
      worker.erase(worker.begin());
      std::erase(workers, Strings());
    }
    ASSERT_THAT(error_in({join(lines, "\n"), torchrun_report(0, 1)}).text, StartsWith("KeyError"));
  }
}

}  // namespace
}  // namespace clusterctl

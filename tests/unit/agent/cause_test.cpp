#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "agent/environment/logind.hpp"
#include "agent/evidence/last_words.hpp"
#include "agent/store/redactor.hpp"
#include "agent/supervisor/progress_watch.hpp"
#include "agent/supervisor/roster.hpp"
#include "agent/supervisor/verdict.hpp"
#include "common/text/error.hpp"

namespace clusterctl {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

Job job_of(int hosts) {
  Job job{.request = {.program = {"python"}, .hang_timeout_ms = 5000}};
  for (int i = 0; i < hosts; ++i) job.hosts.push_back({compose("h{}", i), i, 1});
  return job;
}

Report failure(int rank, const std::string& text, std::optional<Fault> fault = {}) {
  return {.index = rank,
          .rank_end = {.rank = rank, .exit_code = 1},
          .words = {.text = text, .is_error = true, .fault = fault}};
}

TEST(LastWords, FindsTheLastExceptionUnderPyTorchsTagsAndLaterNoise) {
  const Signatures signatures = {{.name = "oom", .patterns = {"out of memory"}}};
  const LastWords words = find_last_words(
      {"Traceback (most recent call last):", "  old", "OSError: survived",
       "[rank3]: Traceback (most recent call last):", "[rank3]:   File \"t.py\", line 2, in f",
       "[rank3]:     check('out of memory')", "[rank3]: KeyError: 'x'", "destroy was not called"},
      signatures);
  EXPECT_EQ(words.text, "KeyError: 'x'");
  EXPECT_EQ(words.traceback.size(), 4U);
  EXPECT_FALSE(words.fault);
}

TEST(LastWords, ACauseOutranksTheVictimsWordsThatFollowIt) {
  const Signatures signatures = {{.name = "peer", .patterns = {"closed"}, .fault = Fault::peer},
                                 {.name = "shm", .patterns = {"extend ... failed"}, .fix = "grow"}};
  const LastWords words = find_last_words({"extend /dev/shm failed", "closed"}, signatures);
  EXPECT_EQ(std::tuple(words.text, words.signature, words.fix),
            std::tuple("extend /dev/shm failed", "shm", "grow"));
  EXPECT_EQ(find_last_words({"failed to extend it", "closed"}, signatures).fault, Fault::peer);
}

TEST(Inquiry, OneCulpritAmong63VictimsInAnyOrder) {
  std::mt19937 random(5);
  for (int round = 0; round < 50; ++round) {
    const int culprit = static_cast<int>(random() % 64);
    std::vector<Report> reports;
    for (int rank = 0; rank < 64; ++rank) {
      reports.push_back(rank == culprit ? failure(rank, "KeyError")
                                        : failure(rank, "closed", Fault::peer));
    }
    std::ranges::shuffle(reports, random);
    Inquiry inquiry(job_of(64));
    for (const Report& report : reports) inquiry.add_rank_end(report);
    const Verdict verdict = inquiry.conclude();
    EXPECT_EQ(std::tuple(verdict.cause.rank, verdict.cause.host, verdict.why_final),
              std::tuple(culprit, compose("h{}", culprit), ""));
  }
}

TEST(Inquiry, WhenAllWordsAreAVictimsTheSilentRankIsBlamed) {
  Inquiry inquiry(job_of(3));
  for (const int rank : {0, 2}) inquiry.add_rank_end(failure(rank, "timeout", Fault::peer));
  inquiry.add_aftermath({.index = 1, .survivors = {{.rank = 1, .activity = Activity::reading}}});
  EXPECT_EQ(inquiry.conclude().cause.host, "h1");
}

TEST(Suspect, IsTheRankThatDoesNotWaitAsTheLibraryDoes) {
  using enum Activity;
  Standstill job{.survivors = {{.rank = 0, .activity = running}, {.rank = 1, .activity = locked}}};
  EXPECT_EQ(find_suspect(job).value().rank, 0);
  job.waiting_spins = true;
  EXPECT_EQ(find_suspect(job).value().rank, 1);
  job.survivors[0].waits_for_peers = false;
  job.survivors[1].waits_for_peers = true;
  EXPECT_EQ(find_suspect(job).value().rank, 0);
  job.survivors = {{.rank = 0, .activity = sleeping}, {.rank = 1, .activity = sleeping}};
  EXPECT_FALSE(find_suspect(job));
}

std::optional<SlowRank> slow_rank_after(const std::vector<double>& factors) {
  ProgressWatch watch(job_of(3));
  std::array<double, 3> seconds{};
  int64_t steps = 0;
  for (const double factor : factors) {
    steps += 10;
    for (int rank = 0; rank < 3; ++rank) {
      seconds.at(rank) += rank == 2 ? factor : 1;
      watch.hear(rank, {.paces = {{rank, steps, seconds.at(rank)}}});
    }
  }
  return watch.slow_rank();
}

TEST(ProgressWatch, NamesARankOnlyWhenItIsSteadilyTenPercentSlower) {
  const SlowRank slow = slow_rank_after(std::vector(5, 1.12)).value();
  EXPECT_EQ(std::tuple(slow.rank, slow.host, slow.percent), std::tuple(2, "h2", 12));
  EXPECT_FALSE(slow_rank_after(std::vector(20, 1.08)));
  EXPECT_FALSE(slow_rank_after({3, 3, 3, 3, 1, 3, 3, 3, 3}));
  EXPECT_FALSE(slow_rank_after({2, 2, 2, 2, 2, 1}));
}

TEST(Roster, SeatsASpareThatIsLargeEnoughWithoutWaitingForTheRest) {
  Roster roster({{"a", 4, 4}, {"b", 4, 4}, {"small", 2, 2}, {"large", 4, 4}, {"silent", 4, 4}},
                {{"a", 0, 4, 4}, {"b", 4, 4, 4}});
  for (int member = 0; member < 5; ++member) roster.join(member);
  roster.find_unfit(1, "down");
  for (const int member : {0, 1, 2}) roster.find_fit(member);
  EXPECT_FALSE(roster.is_settled());
  roster.find_fit(3);
  EXPECT_TRUE(roster.is_settled());
  EXPECT_THAT(roster.reseat(), ElementsAre(Pair("b", "large")));
  roster.find_fit(4);
  roster.find_unfit(0, "sick");
  EXPECT_THAT([&] { roster.reseat(); }, testing::ThrowsMessage<Error>(HasSubstr("first host")));
}

TEST(Redactor, HidesASecretHoweverTheStreamIsCut) {
  const Variables secrets = {{"A", "abcabd"}, {"B", "abcabdxyz"}, {"SHORT", "1"}};
  std::mt19937 random(11);
  for (int round = 0; round < 500; ++round) {
    Redactor redactor(secrets);
    std::string clean;
    for (std::string_view rest = "1 abcabcabd abcabdxyz abcabdx abcab"; !rest.empty();) {
      const std::string_view piece = rest.substr(0, 1 + random() % 7);
      clean += redactor.feed(piece);
      rest.remove_prefix(piece.size());
    }
    ASSERT_EQ(clean + redactor.flush(), "1 abc[A] [B] [A]x abcab");
  }
}

TEST(Logind, FollowsItsListsOfUsers) {
  const auto kills = [](std::string_view settings, unsigned uid) {
    return judge_logind(settings, uid == 0 ? "root" : "ann", uid).kills_processes;
  };
  EXPECT_TRUE(kills("KillUserProcesses=yes\nLinger=yes", 1000));
  EXPECT_FALSE(kills("KillUserProcesses=yes", 0));
  EXPECT_TRUE(kills("KillUserProcesses=no\nKillOnlyUsers=bob ann", 1000));
  EXPECT_FALSE(kills("KillUserProcesses=yes\nKillOnlyUsers=bob", 1000));
  EXPECT_FALSE(judge_logind("RemoveIPC=yes", "daemon", 100).removes_shared_memory);
}

}  // namespace
}  // namespace clusterctl

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "agent/environment/logind.hpp"
#include "agent/job/diagnostics/kernel_log.hpp"
#include "agent/job/supervisor/diagnosis.hpp"
#include "agent/job/supervisor/membership.hpp"
#include "agent/job/supervisor/progress_watch.hpp"
#include "agent/store/redactor.hpp"
#include "common/model/enum_name.hpp"
#include "common/text/error.hpp"

namespace clusterctl {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

Job job_of(int hosts) {
  Job job{.request = {.program = {"python"}, .hang_timeout_ms = 5000}};
  for (int i = 0; i < hosts; ++i) job.hosts.push_back({format_text("h{}", i), i, 1});
  return job;
}

RunnerEvent failure(int rank, const std::string& text, std::optional<Fault> fault = {}) {
  return {.index = rank,
          .rank_end = {.rank = rank, .exit_code = 1},
          .words = {.text = text, .is_error = true, .fault = fault}};
}

// "SIGNATURE FAULT" of the cause among these lines, for a job on the GPU at 0000:3b:00.
std::string xid_cause(const Strings& details, const Signatures& signatures = {}) {
  Strings lines;
  for (const auto& one : details)
    lines.push_back(one.starts_with("NVRM") ? one : "[1.0] NVRM: Xid (PCI:0000:3b:00): " + one);
  const auto event = find_gpu_event(lines, {}, {"00000000:3B:00.0"}, signatures);
  if (!event) return "none";
  return format_text("{} {}", event->words.signature, name_of(event->words.fault.value()));
}

TEST(GpuEvent, FollowsTheDriversOwnWord) {
  const Variables expected = {
      {"145, RLW_SRC_TRACK Fatal XC0 i0 Link 01", "xid.nvlink host"},
      {"149, NETIR_LINK_EVT Nonfatal XC0 i0 Link 01", "none"},
      {"62, 32260b5e 000154b0", "xid.firmware host"},
      {"154, GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)",
       "xid.recovery host"},
      {"154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)", "none"},
      {"94, Contained: SM (0x1). RST: No, D-RST: No", "xid.ecc rank"},
      {"94, Contained: CE User Channel (0x9). RST: Yes, D-RST: No", "xid.ecc host"},
      {"31, MMU Fault", "xid.program rank"},
      {"45, Ch 00000010", "none"},
      {"NVRM: Assertion failed: Reset required [NV_ERR_RESET_REQUIRED] (0x00000062)",
       "xid.recovery host"},
      {"NVRM: Xid (PCI:0000:3b:00 GPU-I:05): 95, Uncontained", "xid.ecc host"},
      {"NVRM: Xid (PCI:0000:4b:00): 79, GPU has fallen off the bus.", "none"}};
  for (const auto& [line, cause] : expected) EXPECT_EQ(xid_cause({line}), cause) << line;
  EXPECT_EQ(xid_cause({"31, MMU Fault", "48, DBE"}), "xid.ecc host");
}

TEST(GpuEvent, AUsersSignatureComesFirstOrReplacesOneOfItsName) {
  const Signatures own = {{"xid.program", {"): 13,"}, true, Fault::host}};
  EXPECT_EQ(xid_cause({"13, Graphics Exception"}, own), "xid.program host");
  EXPECT_EQ(xid_cause({"31, MMU Fault"}, own), "none");
}

TEST(FailureAnalyzer, OneCulpritAmong63VictimsInAnyOrder) {
  std::mt19937 random(5);
  for (int round = 0; round < 50; ++round) {
    const int culprit = static_cast<int>(random() % 64);
    std::vector<RunnerEvent> reports;
    for (int rank = 0; rank < 64; ++rank) {
      reports.push_back(rank == culprit ? failure(rank, "KeyError")
                                        : failure(rank, "closed", Fault::peer));
    }
    std::ranges::shuffle(reports, random);
    FailureAnalyzer analyzer(job_of(64));
    for (const RunnerEvent& report : reports) analyzer.add_rank_end(report);
    const Diagnosis diagnosis = analyzer.conclude();
    EXPECT_EQ(std::tuple(diagnosis.cause.rank, diagnosis.cause.host, diagnosis.why_final),
              std::tuple(culprit, format_text("h{}", culprit), ""));
  }
}

TEST(FailureAnalyzer, WhenAllWordsAreAVictimsTheSilentRankIsBlamed) {
  FailureAnalyzer analyzer(job_of(3));
  for (const int rank : {0, 2}) analyzer.add_rank_end(failure(rank, "timeout", Fault::peer));
  analyzer.add_diagnostics(
      {.index = 1, .live_ranks = {{.rank = 1, .activity = Activity::reading}}});
  EXPECT_EQ(analyzer.conclude().cause.host, "h1");
}

TEST(HangCulprit, IsTheRankThatDoesNotWaitAsTheLibraryDoes) {
  using enum Activity;
  HangSnapshot job{
      .live_ranks = {{.rank = 0, .activity = running}, {.rank = 1, .activity = locked}}};
  EXPECT_EQ(find_hang_culprit(job).value().rank, 0);
  job.waiting_spins = true;
  EXPECT_EQ(find_hang_culprit(job).value().rank, 1);
  job.live_ranks[0].waits_for_peers = false;
  job.live_ranks[1].waits_for_peers = true;
  EXPECT_EQ(find_hang_culprit(job).value().rank, 0);
  job.live_ranks = {{.rank = 0, .activity = sleeping}, {.rank = 1, .activity = sleeping}};
  EXPECT_FALSE(find_hang_culprit(job));
}

LiveRank live_at(int rank, int line, const std::string& state) {
  const bool waits = state == "all_reduce" || state == "barrier";
  return {.rank = rank,
          .stacks = {{{rank}, "", {"main", "train.py", line}, state, waits, std::to_string(line)}}};
}

TEST(HangCulprit, IsOutsideTheCollectiveEvenInAMajority) {
  const HangSnapshot job{.live_ranks = {live_at(0, 9, "all_reduce"), live_at(1, 4, "asleep"),
                                        live_at(2, 4, "asleep")}};
  EXPECT_EQ(
      find_hang_culprit(job).value().reason,
      "is asleep at train.py:4 in main, while 1 other is in all_reduce at train.py:9 in main");
}

TEST(HangCulprit, IsNobodyWhereAllWaitAndNoPlaceHasAMajority) {
  EXPECT_FALSE(
      find_hang_culprit({.live_ranks = {live_at(0, 9, "all_reduce"), live_at(1, 4, "barrier")}}));
}

TEST(HangCulprit, IsNotARankThatLoggedAnErrorAndWentOn) {
  HangSnapshot job{.live_ranks = {live_at(0, 9, "all_reduce"), live_at(1, 4, "asleep")}};
  job.live_ranks[0].words = {.text = "OSError", .is_error = true};
  EXPECT_EQ(find_hang_culprit(job).value().rank, 1);
}

TEST(ProgressWatch, NamesNoSampledRankForNoise) {
  std::mt19937 random(7);
  ProgressWatch watch(job_of(8));
  std::array<double, 8> own{};
  for (int64_t samples = 20; samples < 200'000; samples += 20) {
    for (int rank = 0; rank < 8; ++rank) {
      own.at(rank) += std::binomial_distribution(20, 0.5)(random);
      watch.receive(rank, {.timings = {{rank, samples, own.at(rank), 8}}});
    }
    ASSERT_FALSE(watch.slow_rank()) << samples;
  }
}

std::optional<SlowRank> slow_rank_after(const std::vector<double>& factors) {
  ProgressWatch watch(job_of(3));
  std::array<double, 3> seconds{};
  int64_t steps = 0;
  for (const double factor : factors) {
    steps += 10;
    for (int rank = 0; rank < 3; ++rank) {
      seconds.at(rank) += rank == 2 ? factor : 1;
      watch.receive(rank, {.timings = {{rank, steps, seconds.at(rank)}}});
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

Membership two_places_among(std::vector<Member> members, int min_size, int supervisor = 0) {
  const VoterRecord voters{.members = std::move(members), .min_size = min_size};
  return {voters, supervisor, {{0, 1}, {{"a", 0, 4, 4}, {"b", 4, 4, 4}}}};
}

TEST(Membership, AssignsASpareThatIsLargeEnoughWithoutWaitingForTheRest) {
  Membership membership = two_places_among(
      {{"a", 4, 4}, {"b", 4, 4}, {"small", 2, 2}, {"large", 4, 4}, {"silent", 4, 4}}, 8);
  membership.mark_unhealthy(1, "down");
  for (const int member : {0, 1, 2}) membership.mark_healthy(member);
  EXPECT_FALSE(membership.is_settled());
  membership.mark_healthy(3);
  EXPECT_TRUE(membership.is_settled());
  EXPECT_THAT(membership.plan().spares, ElementsAre(Pair("b", "large")));
  membership.mark_unhealthy(0, "unhealthy");
  EXPECT_THAT([&] { membership.plan(); },
              testing::ThrowsMessage<Error>(HasSubstr("no spare is left for b (down)")));
}

TEST(Membership, GivesTheFirstPlaceToTheSupervisor) {
  Membership membership =
      two_places_among({{"a", 4, 4}, {"b", 4, 4}, {"c", 4, 4}, {"d", 8, 8}}, 8, 3);
  membership.mark_away(0, "silent");
  for (const int member : {1, 2, 3}) membership.mark_healthy(member);
  EXPECT_THAT(membership.plan().members, ElementsAre(3, 1));
}

TEST(Membership, WaitsForAHostThatIsAwayUnlessItMayShrink) {
  for (const int min_size : {8, 4}) {
    Membership membership = two_places_among({{"a", 4, 4}, {"b", 4, 4}}, min_size);
    membership.mark_away(0, "silent");
    membership.mark_healthy(1);
    EXPECT_TRUE(membership.could_go_on());
    ASSERT_EQ(membership.can_go_on(), min_size == 4);
    if (min_size == 8) continue;
    const Assignment next = membership.plan();
    EXPECT_THAT(next.members, ElementsAre(1));
    EXPECT_EQ(next.hosts.at(0).first_rank, 0);
  }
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
    return kills_at_logout(settings, uid == 0 ? "root" : "ann", uid);
  };
  EXPECT_TRUE(kills("KillUserProcesses=yes\nLinger=yes", 1000));
  EXPECT_FALSE(kills("KillUserProcesses=yes", 0));
  EXPECT_TRUE(kills("KillUserProcesses=no\nKillOnlyUsers=bob ann", 1000));
  EXPECT_FALSE(kills("KillUserProcesses=yes\nKillOnlyUsers=bob", 1000));
}

}  // namespace
}  // namespace clusterctl

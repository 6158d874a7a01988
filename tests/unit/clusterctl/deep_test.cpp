#include <gmock/gmock.h>

#include <random>
#include <set>

#include "clusterctl/health/deep/measures.hpp"
#include "clusterctl/health/deep/pair_search.hpp"
#include "clusterctl/health/deep/probe_job.hpp"

namespace clusterctl {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct Found {
  std::set<size_t> slow;
  int rounds = 0;
  std::set<PairSearch::Pair> pairs;
};

Found search(size_t hosts, const std::function<double(size_t, size_t, int)>& rate,
             bool all_pairs = false) {
  PairSearch searcher(hosts, all_pairs);
  Found found;
  for (auto round = searcher.next_round(); !round.empty(); round = searcher.next_round()) {
    std::set<size_t> busy;
    for (const auto& [first, second] : round) {
      EXPECT_TRUE(busy.insert(first).second && busy.insert(second).second);
      searcher.record({first, second}, rate(first, second, found.rounds));
      found.pairs.emplace(first, second);
    }
    ++found.rounds;
  }
  for (size_t host = 0; host < hosts; ++host) {
    if (searcher.is_slow(host)) found.slow.insert(host);
  }
  return found;
}

TEST(PairSearch, NamesTheSlowHostsAndNoPartnerInSevenRoundsAtAnySize) {
  std::mt19937 random(3);
  std::uniform_real_distribution<double> noise(0.8, 1.2);
  for (int trial = 0; trial < 300; ++trial) {
    const size_t hosts = trial < 5 ? 1000 + trial : 3 + random() % 60;
    std::set<size_t> slow;
    for (size_t count = random() % (hosts / 5 + 2); count > 0; --count)
      slow.insert(random() % hosts);
    const double share = trial % 2 == 0 ? 0.3 : 0;
    const Found found = search(hosts, [&](size_t one, size_t other, int) {
      return noise(random) * (slow.contains(one) || slow.contains(other) ? share : 1);
    });
    EXPECT_EQ(found.slow, slow) << hosts << " hosts";
    EXPECT_LE(found.rounds, 7);
  }
}

TEST(PairSearch, ACrowdedUplinkThatClearsAccusesNobody) {
  EXPECT_THAT(
      search(16, [](size_t one, size_t, int round) { return one < 2 && round < 3 ? 0.2 : 1; }).slow,
      IsEmpty());
}

TEST(PairSearch, QuietRetrialsOnASharedUplinkAccuseNobodyElse) {
  std::mt19937 random(4);
  std::uniform_real_distribution<double> noise(0.8, 1.2);
  for (int trial = 0; trial < 300; ++trial) {
    const size_t hosts = 8 + random() % 24;
    const size_t slow = random() % hosts;
    PairSearch searcher(hosts, false);
    for (auto round = searcher.next_round(); !round.empty(); round = searcher.next_round()) {
      const double share = 100.0 / static_cast<double>(round.size());
      for (const auto& pair : round) {
        const bool is_held_back = pair.first == slow || pair.second == slow;
        searcher.record(pair, noise(random) * (is_held_back ? 1 : share));
      }
    }
    for (size_t host = 0; host < hosts; ++host) {
      ASSERT_EQ(searcher.is_slow(host), host == slow) << host << " of " << hosts;
    }
  }
}

TEST(PairSearch, ASlowHostJudgesNoOtherWhenMostReachNobody) {
  PairSearch searcher(20, false);
  const auto first_round = searcher.next_round();
  for (const auto& pair : first_round) searcher.record(pair, 0);
  searcher.record(first_round[0], 1);
  searcher.record(first_round[1], 0.3);
  searcher.next_round();
  searcher.next_round();

  const std::set<size_t> fast = {first_round[0].first, first_round[0].second};
  const auto retrials = searcher.next_round();
  EXPECT_EQ(retrials.size(), fast.size());
  for (const auto& [one, other] : retrials) EXPECT_NE(fast.contains(one), fast.contains(other));
}

TEST(PairSearch, AllPairsAreAllPairs) {
  for (const size_t hosts : {2, 7, 16}) {
    EXPECT_EQ(search(
                  hosts, [](size_t, size_t, int) { return 1; }, true)
                  .pairs.size(),
              hosts * (hosts - 1) / 2);
  }
}

// "HOST CHECK" for each finding, once `plant` has had its way with four sound hosts.
Strings judged(const std::function<void(Measures&)>& plant) {
  Reports reports(4);
  Measures measures;
  for (size_t i = 0; i < reports.size(); ++i) {
    reports[i].name = std::to_string(i);
    reports[i].facts.emplace().health.rdma_ports = {
        {.link_layer = "InfiniBand", .state = "ACTIVE"}};
    HostMeasures& host = measures.hosts.emplace_back();
    for (int gpu = 0; gpu < 8; ++gpu)
      host.devices.push_back({gpu, "NVIDIA H100 80GB HBM3", 650e12 + gpu * 5e12, 50e9});
    host.inside_rate = 430e9;
  }
  measures.between = {{0, 1, 300e9, "IB"}, {2, 3, 300e9, "IB"}};
  plant(measures);
  judge_measures(measures, reports);
  Strings found;
  for (const HostReport& report : reports) {
    for (const Finding& finding : report.findings)
      found.push_back(report.name + " " + finding.check);
  }
  return found;
}

TEST(Measures, EachOutlierIsNamed) {
  EXPECT_THAT(judged([](Measures&) {}), IsEmpty());
  EXPECT_THAT(judged([](Measures& all) { all.hosts[1].devices[3].flops = 500e12; }),
              ElementsAre("1 deep.compute"));
  EXPECT_THAT(judged([](Measures& all) { all.hosts[2].devices[0].wrong = 1; }),
              ElementsAre("2 deep.wrong"));
  EXPECT_THAT(judged([](Measures& all) { all.hosts[0].devices[7].copy_rate = 25e9; }),
              ElementsAre("0 deep.copy"));
  EXPECT_THAT(judged([](Measures& all) { all.hosts[3].inside_rate = 240e9; }),
              ElementsAre("3 deep.inside"));
  EXPECT_THAT(judged([](Measures& all) { all.hosts[3].between = {1e9, 300e9, true}; }),
              ElementsAre("3 deep.between"));
  EXPECT_THAT(judged([](Measures& all) { all.between[0].error = "refused"; }),
              ElementsAre("0 deep.path"));
  EXPECT_THAT(judged([](Measures& all) { all.between[1].transport = "Socket"; }),
              ElementsAre("2 deep.transport", "3 deep.transport"));
}

TEST(Measures, AFleetThatIsSlowThroughoutIsHeldToItsModel) {
  const auto without_nvlink = [](Measures& all) {
    for (HostMeasures& host : all.hosts) host.inside_rate = 20e9;
  };
  EXPECT_EQ(judged(without_nvlink).size(), 4);
  for (const auto& [model, findings] : std::map<std::string, size_t>{
           {"Tesla V100-SXM2-16GB", 4}, {"NVIDIA H200", 4}, {"NVIDIA H200 NVL", 0}}) {
    const auto as_model = [&, name = model](Measures& all) {
      without_nvlink(all);
      for (HostMeasures& host : all.hosts) host.devices[0].model = name;
    };
    EXPECT_EQ(judged(as_model).size(), findings) << model;
  }
}

TEST(Probe, NcclsLogNamesTheTransport) {
  ProbeOutput output;
  output.ranks.resize(1);
  for (const char* line :
       {"a:7:19 [0] NCCL INFO Using network AWS Libfabric",
        "a:7:19 [0] NCCL INFO Using network AWS Libfabric",
        "a:7:19 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[1] via P2P/CUMEM",
        "a:7:19 [0] NCCL INFO Channel 01/0 : 0[0] -> 8[0] [send] via NET/IB/0/GDRDMA",
        "@probe bus 42"}) {
    read_probe_line(line, 0, output);
  }
  EXPECT_EQ(output.network, "AWS Libfabric");
  EXPECT_EQ(output.paths, "P2P, NET, GPUDirect");
  EXPECT_EQ(output.ranks[0]["bus"], 42);
}

}  // namespace
}  // namespace clusterctl

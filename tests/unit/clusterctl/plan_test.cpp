#include "clusterctl/job/plan/plan.hpp"

#include <gmock/gmock.h>

#include "clusterctl/health/rules/checks.hpp"
#include "common/text/error.hpp"

namespace clusterctl {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

Interface interface(const std::string& name, const std::string& ip, int64_t speed_mbps) {
  return {.name = name, .up = true, .mtu = 1500, .speed_mbps = speed_mbps, .addresses = {{ip, 24}}};
}

Reports fleet_of(int hosts, int gpus, int64_t memory_mib = 81559) {
  Reports reports;
  for (int n = 1; n <= hosts; ++n) {
    const std::string name = format_text("n{}", n);
    HostFacts facts{
        .hostname = name,
        .user = "me",
        .kernel_id = name,
        .machine_id = name,
        .cpus = {0, 1, 2, 3, 4, 5, 6, 7},
        .core_of_cpu = {0, 1, 2, 3, 4, 5, 6, 7},
        .socket_of_cpu = {0, 0, 0, 0, 1, 1, 1, 1},
        .cores = 8,
        .interfaces = {interface("eth0", format_text("10.0.0.{}", n), 1000)},
        .gpu = {.query = gpus > 0 ? GpuQuery::answered : GpuQuery::no_tool,
                .driver_version = "570"},
        .environment = {
            .trainer = "/t", .mpirun = "/m", .mpi_daemon = "/d", .mpi_version = "5.0.8"}};
    facts.health.shared_memory.emplace();
    facts.health.privileged = {std::vector<KernelLine>(), Strings(), Strings()};
    for (int i = 0; i < gpus; ++i) {
      facts.gpu.gpus.push_back(
          {.index = i, .uuid = format_text("GPU-{}", i), .name = "G", .memory_mib = memory_mib});
    }
    reports.push_back({.name = name, .facts = facts});
  }
  return reports;
}

Plan plan_for(const Reports& reports, const JobRequest& request) {
  const Placement placement = place_ranks(reports, request);
  return make_plan(placement, candidate_networks(placement.reports, request.interfaces).front(),
                   request);
}

std::vector<int> spread(const Plan& plan) {
  std::vector<int> ranks;
  for (const auto& host : plan.hosts) ranks.push_back(host.ranks.ranks);
  return ranks;
}

Strings checks_of(Reports reports) {
  check_each_host(reports);
  check_against_peers(reports);
  Strings found;
  for (const auto& report : reports) {
    for (const auto& finding : report.findings) found.push_back(report.name + " " + finding.check);
  }
  return found;
}

TEST(Placement, FillsHostsInOrderAroundTakenGpus) {
  Reports reports = fleet_of(3, 4);
  auto& gpus = reports[0].facts->gpu.gpus;
  gpus[0].processes = {{1, "/usr/bin/python", "ann"}};
  gpus[1].used_mib = 40000;
  gpus[2].used_mib = 500;
  reports[1].slots = 3;
  const Plan plan = plan_for(reports, {.gpus = 6});
  EXPECT_THAT(spread(plan), ElementsAre(2, 3, 1));
  EXPECT_EQ(plan.hosts[0].spec.variables.at("CUDA_VISIBLE_DEVICES"), "2,3");
  EXPECT_EQ(plan.mpi_hostfile, "localhost slots=2\nclusterctl-1 slots=3\nclusterctl-2 slots=1\n");
  EXPECT_EQ(plan_for(reports, {}).ranks, 9);
  EXPECT_THAT([&] { plan_for(reports, {.gpus = 12}); },
              ThrowsMessage<Error>(AllOf(HasSubstr("asked for 12, 9 free"),
                                         HasSubstr("n1: GPU 0 in use by python (ann)"),
                                         HasSubstr("n2: GPU 3 past slots=3"))));
}

TEST(Placement, SpreadsCpuRanksUnlessSlotsSayOtherwise) {
  Reports reports = fleet_of(3, 0);
  EXPECT_THAT(spread(plan_for(reports, {})), ElementsAre(1, 1, 1));
  EXPECT_THAT(spread(plan_for(reports, {.procs = 2})), ElementsAre(1, 1));
  EXPECT_THAT(spread(plan_for(reports, {.procs = 7})), ElementsAre(3, 2, 2));
  reports[1].slots = 4;
  EXPECT_THAT(spread(plan_for(reports, {.procs = 7})), ElementsAre(2, 4, 1));
  reports[0].slots = reports[2].slots = 2;
  EXPECT_THAT(spread(plan_for(reports, {.procs = 3})), ElementsAre(2, 1));
  EXPECT_THAT([&] { plan_for(reports, {.procs = 9}); },
              ThrowsMessage<Error>(HasSubstr("asked for 9, 8 free")));
}

TEST(Recipe, TheSmallestGpuSetsTheBatch) {
  const auto batch = [](int64_t memory_mib, Variables options = {}) {
    Reports reports = fleet_of(2, 1);
    reports[1].facts->gpu.gpus[0].memory_mib = memory_mib;
    return plan_for(reports, {.trainer_options = std::move(options)}).batch_size;
  };
  EXPECT_EQ(batch(15001), 256);
  EXPECT_EQ(batch(15000), 128);
  EXPECT_EQ(batch(8116), 128);
  EXPECT_EQ(batch(6077), 64);
  EXPECT_EQ(batch(4096), 32);
  EXPECT_EQ(batch(16384, {{"--precision", "fp32"}}), 128);
  EXPECT_EQ(batch(4096, {{"--batch-size", "500"}}), 500);
}

TEST(Recipe, LarcFrom128GpusAndShortRunsOnCpus) {
  const auto command = [](const JobRequest& request) {
    return join(plan_for(fleet_of(16, 8), request).command, " ");
  };
  EXPECT_THAT(command({.gpus = 128}),
              testing::EndsWith("--batch-size 256 --epochs 5 --larc --loss-scale 256"));
  EXPECT_THAT(command({.gpus = 127}), testing::EndsWith("--batch-size 256 --epochs 5"));
  EXPECT_THAT(command({.procs = 128}), testing::EndsWith("--batch-size 8 --seconds 60"));
  EXPECT_THAT(command({.trainer_options = {{"--no-larc", ""}, {"--steps", "3"}}}),
              testing::EndsWith("--batch-size 256 --loss-scale 256 --no-larc --steps 3"));
}

TEST(Recipe, RealDataGetsAwsRecipesAndTheUsersValuesWin) {
  const auto command = [](JobRequest request) {
    request.trainer_options["--data"] = "d";
    const Strings words = plan_for(fleet_of(16, 8), request).command;
    return join({words.begin() + 5, words.end()}, " ");
  };
  const std::string standard = "--batch-size 256 --data d --epochs 90 --warmup-epochs 10";
  const std::string large =
      "--augment strong --batch-size 256 --data d --epochs 90 --larc --loss-scale 256 --lr-decay "
      "linear_cosine --momentum 0.977 --warmup-epochs 5 --weight-decay 0.0005";
  EXPECT_EQ(command({.gpus = 64}), standard);
  EXPECT_EQ(command({.gpus = 128, .recipe = "standard"}), standard);
  EXPECT_EQ(command({.gpus = 128}), large);
  EXPECT_EQ(command({.gpus = 8, .recipe = "large-batch"}), large);
  EXPECT_THAT(command({.trainer_options = {{"--momentum", "0.5"}, {"--epochs", "18"}}}),
              HasSubstr("--momentum 0.5 --warmup-epochs 1 "));
  EXPECT_EQ(command({.procs = 2, .trainer_options = {{"--weights", "w"}, {"--batch-size", "max"}}}),
            "--batch-size max --data d --epochs 15 --weights w");
}

TEST(Placement, AResumedJobKeepsItsSharesAndASpareTakesADeadHostsRanks) {
  Reports reports = fleet_of(5, 0);
  reports[3] = {.name = "n4", .findings = {{"ssh.refused", Severity::fail, "refused"}}};
  const Job earlier{.hosts = {{"n4", 0, 2}, {"n3", 2, 3}}};
  const Placement placement = place_again(reports, {.procs = 5}, earlier, {3, 2});
  std::vector<std::pair<size_t, int>> shares;
  for (const Share& share : placement.shares) shares.emplace_back(share.host, share.ranks);
  EXPECT_THAT(shares, ElementsAre(std::pair(2, 3), std::pair(0, 1), std::pair(1, 1)));
  EXPECT_THAT(placement.skipped, ElementsAre("n4: refused"));
}

TEST(Placement, NamesGpusByUuidOnlyWhereCudaCountsThemOtherwise) {
  Reports reports = fleet_of(1, 3);
  reports[0].facts->gpu.gpus[0].mig = true;
  EXPECT_EQ(plan_for(reports, {}).common_variables().at("CUDA_VISIBLE_DEVICES"), "GPU-1,GPU-2");
}

// Two sockets of `cores`, each core with two threads. GPU N sits on NUMA node `nodes[N]`.
Reports server(int cores, int node_count, const std::vector<int>& nodes) {
  Reports reports = fleet_of(1, static_cast<int>(nodes.size()));
  HostFacts& facts = *reports[0].facts;
  facts.cores = 2 * cores;
  facts.cpus = facts.core_of_cpu = facts.socket_of_cpu = {};
  for (int cpu = 0; cpu < 4 * cores; ++cpu) {
    const int core = cpu % facts.cores;
    facts.cpus.push_back(cpu);
    facts.core_of_cpu.push_back(core);
    facts.socket_of_cpu.push_back(core / cores);
    for (Gpu& gpu : facts.gpu.gpus) {
      if (core * node_count / facts.cores == nodes[gpu.index]) gpu.near_cpus.push_back(cpu);
    }
  }
  return reports;
}

// The first rank's threads, and the hardware threads that it is bound to.
std::pair<int, size_t> first_rank(const Reports& reports, const JobRequest& request = {}) {
  const PlannedHost host = plan_for(reports, request).hosts.at(0);
  return {host.threads, host.spec.ranks.at(0).cpus.size()};
}

TEST(Binding, ARankGetsItsGpusShareOfTheCoresFromTheSmallestPartThatHasThem) {
  using Bound = std::pair<int, size_t>;
  const Reports dgx_a100 = server(64, 8, {3, 3, 1, 1, 7, 7, 5, 5});
  EXPECT_EQ(first_rank(dgx_a100), Bound(16, 128));
  EXPECT_EQ(first_rank(dgx_a100, {.gpus = 1}), Bound(16, 128));
  EXPECT_EQ(first_rank(server(32, 4, {0, 0, 1, 1, 2, 2, 3, 3})), Bound(8, 32));
  EXPECT_EQ(first_rank(server(16, 2, {0, 0, 0, 0})), Bound(8, 0));
  EXPECT_EQ(first_rank(server(16, 2, {0})), Bound(32, 0));
  EXPECT_EQ(first_rank(dgx_a100, {.program = {"torchrun"}, .per_node = true}), Bound(16, 0));
  EXPECT_EQ(first_rank(dgx_a100, {.procs = 2}), Bound(64, 0));
}

TEST(Binding, ContainersOnOneKernelShareItsCoresAndTheUsersCountWins) {
  Reports reports = fleet_of(2, 2);
  EXPECT_EQ(plan_for(reports, {}).hosts[0].spec.variables.at("OMP_NUM_THREADS"), "4");
  reports[1].facts->kernel_id = reports[0].facts->kernel_id;
  EXPECT_EQ(plan_for(reports, {}).hosts[0].threads, 2);
  EXPECT_EQ(plan_for(reports, {.variables = {{"OMP_NUM_THREADS", "9"}}})
                .common_variables()
                .at("OMP_NUM_THREADS"),
            "9");
}

RdmaPort port(const std::string& device, const std::string& link_layer, int64_t gbps) {
  return {.name = device + "/1", .link_layer = link_layer, .state = "ACTIVE", .gbps = gbps};
}

// The NCCL variables that differ from a plan without RDMA, on the first of two hosts.
std::string nccl_settings(const std::vector<RdmaPort>& first, const std::vector<RdmaPort>& second,
                          const Variables& given = {}, const Strings& libraries = {}) {
  Reports reports = fleet_of(2, 1);
  reports[0].facts->health.rdma_ports = first;
  reports[1].facts->health.rdma_ports = second;
  reports[0].facts->environment.network_libraries = libraries;
  const HostSpec spec = plan_for(reports, {.variables = given}).hosts[0].spec;
  Strings settings;
  for (const auto& [name, value] : spec.variables) {
    if (name.starts_with("NCCL_IB") || name.starts_with("NCCL_NET"))
      settings.push_back(name + " " + value);
  }
  return join(settings, "; ") + (spec.expects_rdma ? ", watched" : "");
}

TEST(Nccl, GetsTheFastPortsThatAllHostsHaveOrNone) {
  const std::vector mixed = {port("a", "InfiniBand", 400), port("b", "InfiniBand", 400),
                             port("bond", "Ethernet", 200), port("bridge", "InfiniBand", 100)};
  const std::vector roce = {port("a", "Ethernet", 400), port("bridge", "InfiniBand", 100)};
  const std::vector ordinary = {port("irdma0", "Ethernet", 25)};
  const std::vector efa = {port("efa_0", "EFA", 100), port("bridge", "InfiniBand", 400)};
  EXPECT_EQ(nccl_settings({}, {}), "");
  EXPECT_EQ(nccl_settings(mixed, mixed), "NCCL_IB_HCA =a:1,b:1, watched");
  EXPECT_EQ(nccl_settings(roce, roce), "NCCL_IB_HCA =a:1, watched");
  EXPECT_EQ(nccl_settings(ordinary, ordinary), "NCCL_IB_DISABLE 1");
  EXPECT_EQ(nccl_settings(mixed, roce), "NCCL_IB_DISABLE 1");
  EXPECT_EQ(nccl_settings(mixed, {}), "NCCL_IB_DISABLE 1");
  EXPECT_EQ(nccl_settings(efa, efa), ", watched");
  EXPECT_EQ(nccl_settings(efa, efa, {}, {"libnccl-net-ofi.so"}), "NCCL_NET_PLUGIN ofi, watched");
  EXPECT_EQ(nccl_settings(ordinary, ordinary, {{"NCCL_IB_HCA", "irdma"}}), "NCCL_IB_HCA irdma");
  EXPECT_EQ(nccl_settings(mixed, mixed, {{"NCCL_IB_DISABLE", "1"}}), "NCCL_IB_DISABLE 1");
}

TEST(Nccl, AnImageWithoutThePluginKeepsAJobOffEfaHosts) {
  Reports reports = fleet_of(2, 1);
  for (HostReport& report : reports) {
    report.facts->health.rdma_ports = {port("efa_0", "EFA", 100)};
    report.facts->environment.image = {"pytorch", "0123", "docker"};
    report.facts->environment.network_libraries = {"libibverbs.so.1"};
  }
  check_each_host(reports);
  Placement placement = place_ranks(reports, {});
  check_placement(placement, {});
  EXPECT_THAT(unhealthy_hosts(placement, false), ElementsAre("n1", "n2"));
  EXPECT_THAT(placement.reports[0].findings.back().message,
              HasSubstr("libfabric.so.1, libnccl-net.so in the image"));
}

TEST(Network, TheFastestSharedSubnetComesFirstAndOverlaysLast) {
  Reports reports = fleet_of(2, 0);
  for (const int n : {0, 1}) {
    auto& interfaces = reports[n].facts->interfaces;
    interfaces.push_back(interface("docker0", "172.17.0.1", 400000));
    interfaces.push_back(interface("wg0", format_text("10.2.0.{}", n), 400000));
    interfaces.push_back(interface(format_text("ib{}", n), format_text("10.1.0.{}", n), 100000));
  }
  Strings names;
  for (const auto& network : candidate_networks(reports, {})) names.push_back(network.name);
  EXPECT_THAT(names, ElementsAre("10.1.0.0/24", "10.0.0.0/24", "10.2.0.0/24"));
}

TEST(Network, ALargeJobProbesABoundedSetWithTheFirstHostAndBothNeighbours) {
  EXPECT_THAT(peers_to_probe(0, 1), IsEmpty());
  EXPECT_EQ(peers_to_probe(7, 64).size(), 63U);
  EXPECT_THAT(peers_to_probe(500, 1000),
              AllOf(testing::SizeIs(testing::Le(18U)), testing::IsSupersetOf({0U, 499U, 501U})));
}

TEST(Findings, TheOddHostIsNamedAndAMixedLabIsLeftInPeace) {
  Reports reports = fleet_of(5, 8);
  EXPECT_THAT(checks_of(reports), IsEmpty());
  reports[0].facts->gpu.gpus.pop_back();
  reports[1].facts->gpu.driver_version = "535";
  reports[2].facts->environment.mpi_version = "5.0.1";
  reports[3].slots = 9;
  reports[4].facts->gpu.gpus[2].lost = true;
  EXPECT_THAT(checks_of(reports), ElementsAre("n1 gpu.count", "n2 gpu.driver_version",
                                              "n3 mpi.version", "n4 gpu.slots", "n5 gpu.lost"));

  Reports lab = fleet_of(3, 2);
  lab[1].facts->gpu.driver_version = "535";
  lab[1].facts->gpu.gpus.pop_back();
  lab[2].facts->gpu = {};
  EXPECT_THAT(checks_of(lab), IsEmpty());
}

TEST(Findings, EachLackInTheEnvironmentHasItsName) {
  Reports reports = fleet_of(4, 0);
  reports[0].facts->environment.missing_libraries = {"libtorch.so"};
  reports[1].facts->environment.mpi_version = "";
  reports[2].facts->environment = {.trainer = "/t"};
  reports[3].facts->environment.mpi_version = "4.1.6";
  reports[3].facts->gpu.pci_devices = 8;
  EXPECT_THAT(checks_of(reports),
              ElementsAre("n1 trainer.libraries", "n2 mpi.vendor", "n3 mpi.missing",
                          "n4 gpu.driver", "n4 mpi.old", "n4 mpi.version"));
}

}  // namespace
}  // namespace clusterctl

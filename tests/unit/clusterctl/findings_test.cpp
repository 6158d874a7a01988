#include <gmock/gmock.h>

#include <functional>

#include "clusterctl/config/check_files.hpp"
#include "clusterctl/health/rules/checks.hpp"
#include "clusterctl/health/rules/rules.hpp"
#include "common/model/enum_name.hpp"
#include "common/os/files.hpp"
#include "common/text/error.hpp"

namespace clusterctl {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr int64_t gib = int64_t{1} << 30;

// A server with all that can be checked, and nothing wrong.
HostReport healthy(int number) {
  HostFacts facts{.cpus = {0, 1, 2, 3}, .memory_mib = 1 << 20};
  facts.interfaces = {{.name = "eth0", .up = true, .mtu = 9000, .speed_mbps = 100000}};
  facts.environment = {.trainer = "t",
                       .trainer_cuda_major = 13,
                       .mpirun = "m",
                       .mpi_daemon = "d",
                       .mpi_version = "5.0.8",
                       .network_libraries = {"libibverbs.so.1"}};
  facts.gpu = {.query = GpuQuery::answered, .driver_version = "580.65.06"};
  const GpuHealth health{
      .vbios = "96.00",
      .persistence = "Enabled",
      .use_percent = 0,
      .celsius = 40,
      .max_celsius = 87,
      .max_watts = 700,
      .application_mhz = 1980,
      .memory = {.ecc = "Enabled", .pending_ecc = "Enabled"},
      .links = {16, 16, 1, 5, 150, 18, 0, 0, 0, "Completed", "Success", "Healthy"}};
  for (int i = 0; i < 4; ++i) {
    facts.gpu.gpus.push_back({.index = i,
                              .name = "H100",
                              .bus_id = format_text("00000000:1{}:00.0", i),
                              .memory_mib = 80000,
                              .health = health});
    facts.health.rdma_ports.push_back(
        {format_text("mlx5_{}/1", i), "MT1", "28.41", "InfiniBand", "ACTIVE", 400});
  }
  HostHealth& host = facts.health;
  host.kernel = "5.15.0";
  host.system = "ubuntu 22.04";
  host.bios = "1.0";
  host.nvswitches = host.nvme_drives = 4;
  host.available_mib = 900'000;
  host.disks = {{"/home", 1000 * gib, 20 * gib, 1000, 900}};
  host.shared_memory = {"/dev/shm", 500 * gib, 500 * gib};
  host.software = {.has_nvidia_module = true, .has_peer_memory = true, .runs_fabric_manager = true};
  host.privileged = {std::vector<KernelLine>(), Strings(), Strings()};
  host.asked_us = host.answered_us = 1'000'500'000;
  return {.name = format_text("node{}", number),
          .facts = facts,
          .asked_us = 1'000'000'000,
          .answered_us = 1'001'000'000};
}

using Plant = std::function<void(HostFacts&, GpuHealth&, HostHealth&)>;

// The findings of the last of four hosts. The others must have none.
std::vector<Finding> findings_with(const Plant& plant) {
  Reports reports = {healthy(1), healthy(2), healthy(3), healthy(4)};
  HostFacts& facts = *reports.back().facts;
  plant(facts, facts.gpu.gpus[1].health, facts.health);
  check_each_host(reports);
  check_against_peers(reports);
  for (size_t i = 0; i < 3; ++i) EXPECT_THAT(reports[i].findings, IsEmpty());
  return reports.back().findings;
}

Plant logged(std::string line, int64_t age_s = 60) {
  return [line = std::move(line), age_s](auto&, auto&, HostHealth& host) {
    host.privileged.kernel_log->push_back({line, age_s});
  };
}

struct Planted {
  std::string expected;  // "SEVERITY CHECK", for each finding.
  Plant plant;
};

#define PLANT(change)                                                    \
  []([[maybe_unused]] HostFacts& facts, [[maybe_unused]] GpuHealth& gpu, \
     [[maybe_unused]] HostHealth& host) { change; }

const std::vector<Planted> faults = {
    {"fail gpu.ecc", PLANT(gpu.memory.recent_uncorrectable = 1)},
    {"warn gpu.ecc_history", PLANT(gpu.memory.lifetime_uncorrectable = 1)},
    {"warn gpu.ecc_history", PLANT(gpu.memory.sram_correctable = 10'001)},
    {"warn gpu.ecc_history", PLANT(gpu.memory.dram_correctable = 20'000'001)},
    {"fail gpu.worn_out", PLANT(gpu.memory.remap_failed = true)},
    {"fail gpu.worn_out", PLANT(gpu.memory.past_sram_limit = true)},
    {"fail gpu.worn_out", PLANT(gpu.memory.is_unrepairable = true)},
    {"fail gpu.worn_out", PLANT(gpu.memory.remapped_rows = 512)},
    {"fail gpu.worn_out", PLANT(gpu.memory.retired_pages = 63)},
    {"warn gpu.retired_pages", PLANT(gpu.memory.retired_pages = 15)},
    {"fail gpu.needs_reset", PLANT(gpu.memory.awaits_repair = true)},
    {"fail gpu.needs_reset", PLANT(gpu.recovery_action = "Reboot")},
    {"fail gpu.slowdown", PLANT(gpu.slowdowns = words("hw_slowdown hw_power_brake_slowdown"))},
    {"fail gpu.slowdown", PLANT(gpu.slowdowns = words("hw_slowdown hw_thermal_slowdown"))},
    {"warn gpu.slowdown", PLANT(gpu.slowdowns = words("hw_slowdown"))},
    {"warn gpu.temperature", PLANT(gpu.celsius = 88)},
    {"warn gpu.temperature", PLANT(gpu.memory_celsius = 96; gpu.max_memory_celsius = 95)},
    {"warn gpu.pcie_width warn peers.pcie_width", PLANT(gpu.links.pcie_width = 8)},
    {"warn gpu.pcie_generation", PLANT(gpu.use_percent = 99)},
    {"warn gpu.pcie_replays", PLANT(gpu.links.pcie_replays = 1001)},
    {"warn gpu.acs", PLANT(host.privileged.acs_bridges->emplace_back("0000:02:00.0"))},
    {"skipped gpu.acs", PLANT(host.privileged.acs_bridges.reset())},
    {"fail gpu.nvlink warn peers.nvlinks", PLANT(gpu.links.nvlinks_up = 17)},
    {"warn gpu.nvlink", PLANT(gpu.links.nvlinks_down = 2)},
    {"warn gpu.nvlink_errors", PLANT(gpu.links.nvlink_retries = 5)},
    {"fail gpu.fabric", PLANT(gpu.links.fabric_state = "In Progress")},
    {"fail gpu.fabric", PLANT(gpu.links.fabric_status = "Timeout")},
    {"warn gpu.fabric", PLANT(gpu.links.fabric_health = "Degraded")},
    {"warn gpu.fabric_manager",
     PLANT(for (Gpu& one : facts.gpu.gpus) one.health.links.fabric_state = "";
           host.software.runs_fabric_manager = false)},
    {"fail gpu.fabric_log",
     PLANT(host.privileged.fabric_errors->emplace_back("detected NVSwitch fatal error 20034"))},
    {"skipped gpu.fabric_log", PLANT(host.privileged.fabric_errors.reset())},
    {"warn gpu.mig", PLANT(facts.gpu.gpus[0].mig = true)},
    {"warn gpu.compute_mode", PLANT(gpu.compute_mode = "Prohibited")},
    {"warn gpu.ecc_mode warn peers.ecc", PLANT(gpu.memory.ecc = "Disabled")},
    {"warn gpu.persistence warn peers.persistence", PLANT(gpu.persistence = "Disabled")},
    {"warn gpu.nouveau", PLANT(facts.gpu = {}; host.software.has_nouveau = true)},
    {"warn gpu.libraries", PLANT(host.software.missing_libraries = words("libcuda.so.1"))},
    {"warn gpu.access", PLANT(host.software.forbidden_devices = words("/dev/nvidiactl"))},
    {"warn gpu.variables", PLANT(host.software.harmful_variables = words("CUDA_PROFILE"))},
    {"warn gpu.stuck_process", PLANT(host.stuck_processes = words("nvidia-smi"))},
    {"fail gpu.driver_too_old warn gpu.driver_version", PLANT(facts.gpu.driver_version = "575.57")},
    {"warn gpu.count", PLANT(facts.gpu.pci_devices = 8; host.has_systemd = true)},
    {"", PLANT(facts.gpu.pci_devices = 8)},
    {"warn gpu.count", PLANT(facts.gpu.gpus.pop_back())},
    {"fail gpu.xid", logged("NVRM: Xid (PCI:0000:11:00): 79, GPU has fallen off the bus.")},
    {"fail gpu.xid", logged("NVRM: Xid (0000:11:00): 48, An uncorrectable double bit error")},
    {"warn gpu.xid", logged("NVRM: Xid (PCI:0000:11:00): 94, Contained: SM")},
    {"warn gpu.xid", logged("NVRM: Xid (PCI:0000:11:00): 69, Class Error")},
    {"fail gpu.xid", logged("NVRM: Xid (PCI:0000:11:00): 145, RLW_SRC_TRACK Fatal XC0")},
    {"warn gpu.xid", logged("NVRM: Xid (PCI:0000:11:00): 149, NETIR_LINK_EVT Nonfatal XC0")},
    {"fail gpu.xid", logged("NVRM: Xid (PCI:0000:11:00): 143, Error status 0x65 while polling")},
    {"fail gpu.xid", logged("NVRM: Reset required [NV_ERR_RESET_REQUIRED] (0x00000062)")},
    {"warn gpu.xid_program", logged("NVRM: Xid (PCI:0000:11:00): 31, MMU Fault")},
    {"skipped gpu.xid", PLANT(host.privileged.kernel_log.reset())},
    {"warn gpu.sxid",
     logged("nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 12028, Non-fatal, Link 32")},
    {"fail gpu.off_the_bus", logged("NVRM: GPU 0000:11:00.0: GPU has fallen off the bus.")},
    {"warn kernel.nccl_crash",
     logged("python[1]: segfault at 0 ip 1 sp 2 error 4 in libnccl.so.2")},
    {"warn kernel.peer_memory",
     logged("nvidia-peermem callback:127 ERROR detected invalid context")},
    {"warn kernel.lockup", logged("watchdog: BUG: soft lockup - CPU#6 stuck for 48s!")},
    {"warn kernel.disk", logged("nvme nvme0: I/O 5 QID 0 timeout, reset controller")},
    {"warn kernel.disk", logged("EXT4-fs (sda1): Remounting filesystem read-only")},
    {"warn kernel.nfs", logged("nfs: server filer not responding, still trying")},
    {"warn kernel.nic", logged("mlx5_core 0000:5c:00.0: Cable error, High Temperature")},
    {"warn kernel.machine_check", logged("mce: [Hardware Error]: Machine check events logged")},
    {"warn rdma.port warn peers.rdma_ports warn peers.rdma_gbps",
     PLANT(host.rdma_ports[0].state = "DOWN")},
    {"warn rdma.port warn peers.rdma_ports warn peers.rdma_gbps",
     PLANT(host.rdma_ports[0].state = "INIT")},
    {"warn rdma.rate warn peers.rdma_gbps", PLANT(host.rdma_ports[0].gbps = 200)},
    {"warn rdma.flapping", PLANT(host.rdma_ports[0].times_down = 5)},
    {"warn rdma.errors", PLANT(host.rdma_ports[0].symbol_errors = 1000)},
    {"warn rdma.efa", PLANT(host.efa_devices = 4)},
    {"warn rdma.libraries", PLANT(facts.environment.network_libraries.clear())},
    {"warn rdma.cuda_runtime", PLANT(for (RdmaPort& port : host.rdma_ports) port.link_layer = "EFA";
                                     facts.environment.network_libraries =
                                         words("libibverbs.so.1 libfabric.so.1 libnccl-net.so"))},
    {"warn rdma.access", PLANT(host.software.forbidden_devices = words("/dev/infiniband/uverbs0"))},
    {"warn rdma.memlock warn peers.memlock_kib", PLANT(host.memlock_bytes = 8 << 20)},
    {"warn rdma.peer_memory", PLANT(host.software.has_peer_memory = false)},
    {"warn disk.full", PLANT(host.disks[0].free_bytes = 9 * gib)},
    {"warn disk.inodes", PLANT(host.disks[0].free_inodes = 49)},
    {"warn disk.read_only", PLANT(host.disks[0].is_writable = false)},
    {"warn disk.hung_mount", PLANT(host.hung_mounts = words("/data"))},
    {"warn disk.filesystem", PLANT(host.unhealthy_filesystems["Lustre"] = "NOT HEALTHY")},
    {"warn disk.shared_memory", PLANT(host.shared_memory->free_bytes = 64 << 20)},
    {"warn host.memory", PLANT(host.available_mib = 99)},
    {"warn host.memory_errors", PLANT(host.memory_errors = 10)},
    {"fail host.memory_errors", PLANT(host.fatal_memory_errors = 1)},
    {"warn host.open_files", PLANT(host.open_files = 1024)},
    {"warn host.handles", PLANT(host.handles_percent = 80)},
    {"fail host.processes", PLANT(host.tasks_percent = 95)},
    {"warn host.processes", PLANT(host.zombies = 1000)},
    {"warn host.clock", PLANT(host.asked_us = host.answered_us = 1'003'000'000)},
    {"warn host.clock", PLANT(host.asked_us = host.answered_us = 998'000'000)},
    {"warn mpi.single_copy", PLANT(host.may_read_processes = false)},
    {"warn peers.vbios", PLANT(gpu.vbios = "95.00")},
    {"warn peers.power_limit_w", PLANT(gpu.max_watts = 500)},
    {"warn peers.application_mhz", PLANT(gpu.application_mhz = 1200)},
    {"warn peers.rdma_firmware", PLANT(host.rdma_ports[0].firmware = "28.1")},
    {"warn peers.link_mbps", PLANT(facts.interfaces[0].speed_mbps = 1000)},
    {"warn peers.kernel", PLANT(host.kernel = "6.8.0")},
    {"warn peers.system", PLANT(host.system = "ubuntu 24.04")},
    {"warn peers.bios", PLANT(host.bios = "0.9")},
    {"warn peers.cpus", PLANT(facts.cpus.resize(2))},
    {"warn peers.memory_gib", PLANT(facts.memory_mib -= 65536)},
    {"warn peers.nvme_drives", PLANT(host.nvme_drives = 3)},

    // None of these is a fault.
    {"", PLANT({})},
    {"", PLANT(gpu.memory.dram_correctable = 1000; gpu.memory.retired_pages = 2;
               gpu.memory.remapped_rows = 1)},
    {"", PLANT(gpu.use_percent = 99; gpu.links.pcie_generation = 5)},
    {"", PLANT(host.rdma_ports.push_back({"unplugged/1", "MT2", "", "Ethernet", "DOWN"}))},
    {"", PLANT(host.software.has_peer_memory = false; host.software.has_open_module = true)},
    {"", PLANT(host.privileged.acs_bridges.reset(); host.is_virtual = true)},
    {"", PLANT(facts.memory_mib *= 2; host.swap_mib = 8192; host.load = 500)},
    {"", logged("NVRM: Xid (PCI:0000:11:00): 43, Ch 00000008")},
    {"", logged("NVRM: Xid (PCI:0000:11:00): 13, Graphics Exception", 3 * 3600LL)},
    {"", logged("NVRM: Xid (PCI:0000:11:00): 119, Timeout", 80 * 3600LL)},
    {"", logged("NVRM: Xid (PCI:0000:11:00): 154, GPU recovery action changed from 0x1 (Reset) to "
                "0x0 (None)")},
};

TEST(Checks, EachFaultGivesItsFindingAndNoOther) {
  const Strings known = ignorable_checks();
  for (size_t i = 0; i < faults.size(); ++i) {
    Strings found;
    for (const Finding& finding : findings_with(faults[i].plant)) {
      found.push_back(format_text("{} {}", name_of(finding.severity), finding.check));
      EXPECT_THAT(known, Contains(finding.check));
      EXPECT_FALSE(finding.message.empty() || finding.fix.empty()) << finding.check;
    }
    EXPECT_EQ(join(found, " "), faults[i].expected) << "fault " << i;
  }
}

TEST(Checks, EachIsInTheManual) {
  const std::string manual =
      read_file("docs/reference/checks.md").value() + read_file("docs/deep.md").value();
  for (const auto& name : ignorable_checks()) {
    EXPECT_TRUE(contains(manual, "`" + (name.starts_with("peers.") ? name.substr(6) : name) + "`"))
        << name;
  }
}

TEST(Checks, AnXidNamesItsGpuAndItsAge) {
  EXPECT_EQ(findings_with(logged("NVRM: Xid (PCI:0000:12:00): 79, pid=1", 7300)).at(0).message,
            "GPU 2: Xid 79 2 hours ago, it fell off the bus");
}

TEST(Checks, AnXidOfAMigInstanceNamesItsGpu) {
  EXPECT_THAT(findings_with(logged("NVRM: Xid (PCI:0000:12:00 GPU-I:05): 94, SM")).at(0).message,
              testing::StartsWith("GPU 2: Xid 94"));
}

TEST(Checks, ARecoveryThatTheDriverWithdrewIsOverForThatGpuAlone) {
  const auto findings = findings_with([](auto&, auto&, HostHealth& host) {
    for (const char* change : {"11:00): 154, from 0x0 (None) to 0x1 (Reset)",
                               "12:00): 154, from 0x0 (None) to 0x1 (Reset)",
                               "11:00): 154, from 0x1 (Reset) to 0x0 (None)"}) {
      host.privileged.kernel_log->push_back({format_text("NVRM: Xid (PCI:0000:{}", change), 60});
    }
  });
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_THAT(findings[0].message, testing::StartsWith("GPU 2: Xid 154"));
}

TEST(Checks, HalfACubeMeshOfV100sIsHealthyUntilALinkIsLost) {
  const auto findings_of = [](const std::array<int, 4>& links) {
    HostReport report = healthy(1);
    report.facts->health.nvswitches = 0;
    for (Gpu& gpu : report.facts->gpu.gpus) {
      gpu.name = "Tesla V100-SXM2-16GB";
      const int up = links.at(gpu.index);
      gpu.health.links = {.nvlinks_up = up, .nvlinks_down = 6 - up};
    }
    check_nvlink(report);
    return report.findings;
  };
  EXPECT_THAT(findings_of({4, 4, 5, 5}), IsEmpty());
  EXPECT_EQ(findings_of({3, 4, 4, 5}).size(), 1U);
}

TEST(Peers, ALabOfMixedWorkstationsHasNoOddOne) {
  Reports lab;
  for (int i = 0; i < 6; ++i) {
    HostFacts& facts = *lab.emplace_back(healthy(i)).facts;
    facts.gpu.gpus.resize(1 + i % 2);
    for (Gpu& gpu : facts.gpu.gpus)
      gpu = {.name = i < 4 ? "RTX 3090" : "RTX 4090", .health = {.vbios = std::to_string(i)}};
    facts.gpu.driver_version = std::to_string(580 + i % 2);
    facts.health.kernel = std::to_string(i % 3);
    facts.memory_mib = 32768 << (i % 2);
  }
  check_against_peers(lab);
  for (const HostReport& report : lab) EXPECT_THAT(report.findings, IsEmpty());
}

TEST(Peers, AWrongClockOnTheControllerAccusesNoHost) {
  Reports reports = {healthy(1), healthy(2)};
  for (HostReport& report : reports)
    report.facts->health.asked_us = report.facts->health.answered_us = 5;
  compare_clocks(reports);
  EXPECT_THAT(reports[0].findings, IsEmpty());
}

TEST(Expectations, CompareVersionsByTheirParts) {
  const auto holds = [](const std::string& wish) {
    Reports reports = {healthy(1)};
    check_expectations(reports, {.expected = {wish}});
    return reports[0].findings.empty();
  };
  for (const char* wish :
       {"gpus=4", "driver=580.*", "driver>=580", "driver<580.105", "gpu_model = h1*", "load<0.5",
        "memlock_kib>=1000000", "swap_gib!=8", "node[2-3]:gpus=8"}) {
    EXPECT_TRUE(holds(wish)) << wish;
  }
  for (const char* wish :
       {"gpus=8", "gpus>4", "driver>=580.105", "driver=580", "cuda>=1", "node1:gpus<4"}) {
    EXPECT_FALSE(holds(wish)) << wish;
  }
  for (const char* wish : {"gpus", "gpus=", "gpus=>4", "gpus>many"})
    EXPECT_THROW(holds(wish), InputError) << wish;
}

TEST(SavedChecks, TheFirstFormatOpensAndTellsWhatHasChanged) {
  const SavedCheck earlier = read_saved_check("tests/samples/saved-check-1.json");
  Reports now = {healthy(1), healthy(2)};
  now[0].facts->health.rdma_ports[0].times_down = 3;
  check_counters(now, earlier);
  EXPECT_THAT(now[0].findings.at(0).message, HasSubstr("times down rose from 2 to 3"));
  Strings changes;
  for (const auto& [host, text] : changes_since(earlier, now)) changes.push_back(host + " " + text);
  EXPECT_THAT(changes, ElementsAre("node1 was fail, is warn",
                                   "node1 driver was 570.86.15, is 580.65.06", HasSubstr("new: "),
                                   "node1 no longer found: GPU 1: it was hot", "node2 is new"));
}

}  // namespace
}  // namespace clusterctl

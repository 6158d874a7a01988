#include "agent/health/health.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>

#include "agent/facts/nvidia_xml.hpp"
#include "agent/facts/nvlink.hpp"
#include "tests/support/tree.hpp"

namespace clusterctl {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

GpuHealth health_of(const std::string& inside) {
  return parse_nvidia_xml("<nvidia_smi_log><gpu>" + inside + "</gpu></nvidia_smi_log>")
      .gpus.at(0)
      .health;
}

std::string nested(const std::string& path, const std::string& value) {
  std::string xml = value;
  Strings tags = split(path, '/');
  std::ranges::reverse(tags);
  for (const std::string& tag : tags) xml = format_text("<{0}>{1}</{0}>", tag, xml);
  return xml;
}

TEST(GpuHealth, EveryDriversNameForAThingIsRead) {
  for (const char* tag : {"double_bit/total", "dram_uncorrectable", "sram_uncorrectable",
                          "sram_uncorrectable_parity", "sram_uncorrectable_secded"}) {
    EXPECT_EQ(health_of(nested(format_text("ecc_errors/volatile/{}", tag), "3"))
                  .memory.recent_uncorrectable,
              3)
        << tag;
  }
  for (const char* path : {"retired_pages/pending_blacklist", "retired_pages/pending_retirement",
                           "remapped_rows/remapped_row_pending",
                           "ecc_errors/channel_repair_pending", "ecc_errors/tpc_repair_pending"}) {
    EXPECT_TRUE(health_of(nested(path, "Yes")).memory.awaits_repair) << path;
  }
  for (const char* path : {"clocks_event_reasons/clocks_event_reason_hw_slowdown",
                           "clocks_throttle_reasons/clocks_throttle_reason_hw_slowdown"}) {
    EXPECT_THAT(health_of(nested(path, "Active")).slowdowns, ElementsAre("hw_slowdown"));
    EXPECT_THAT(health_of(nested(path, "Not Active")).slowdowns, IsEmpty());
  }
  for (const char* path : {"power_readings/power_draw", "gpu_power_readings/power_draw",
                           "gpu_power_readings/instant_power_draw"}) {
    EXPECT_EQ(health_of(nested(path, "71.50 W")).watts, 71) << path;
  }
  EXPECT_EQ(health_of(nested("gpu_reset_status/reset_required", "Yes")).recovery_action, "Reset");
  EXPECT_EQ(health_of(nested("gpu_recovery_action", "Drain P2P")).recovery_action, "Drain P2P");
  EXPECT_EQ(health_of(nested("fabric/state", "Not Supported")).links.fabric_state, "");
}

TEST(Nvlink, StatusAndErrorsGoToTheirGpu) {
  std::vector<Gpu> gpus = {{.index = 0}, {.index = 1}};
  add_nvlink_report(
      "GPU 0: A (UUID: x)\n\t Link 0: 26.562 GB/s\nGPU 1: A (UUID: y)\n\t Link 0: <inactive>\n"
      "\t Link 0: Replay Errors: 2\n\t Link 0: Recovery Errors: 1\n\t Link 1: CRC Errors: 7\nGPU "
      "9: A\n\t Link 0: 25 GB/s\n",
      gpus);
  const GpuLinks& second = gpus[1].health.links;
  EXPECT_EQ(gpus[0].health.links.nvlinks_up, 1);
  EXPECT_THAT((std::vector<int64_t>{second.nvlinks_up, second.nvlinks_down, second.nvlink_retries,
                                    second.nvlink_crc_errors}),
              ElementsAre(0, 1, 3, 7));
}

TEST(KernelLog, AStormHidesNothingAndEachFormatHasItsAge) {
  std::string log =
      "[  100.5] NVRM: Xid (PCI:0000:01:00): 79, gone\n6,1,200000000,-;nfs: server a not "
      "responding\nnoise\n";
  for (int i = 0; i < 5000; ++i)
    log += "[Sun Feb 23 16:24:18 2025] NVRM: Xid (PCI:0000:01:00): 13, again\n";
  const auto lines = pick_kernel_lines(log, 1000);
  ASSERT_EQ(lines.size(), 10);
  EXPECT_EQ(lines[0].age_s, 900);
  EXPECT_EQ(lines[1].age_s, 800);
  EXPECT_FALSE(lines[2].age_s);
}

TEST(FabricLog, ARestartForgetsEarlierErrors) {
  EXPECT_THAT(pick_fabric_errors("x detected NVSwitch fatal error 1\nFabric Manager version 580 is "
                                 "running\nx detected NVSwitch non-fatal error 2\n"),
              ElementsAre("detected NVSwitch non-fatal error 2"));
}

TEST(Acs, IsFoundOnASwitchAboveAGpu) {
  const auto config = [](char control) {
    std::string bytes(4096, '\0');
    bytes.replace(0x100, 4, "\x01\x00\x01\x14", 4);  // Another capability, which points at 0x140.
    bytes.replace(0x140, 7, std::string("\x0d\x00\x01\x00\x5f\x00", 6) + control);
    return bytes;
  };
  const std::string bridge = "sys/devices/pci0/port/switch";
  const Tree tree({{"sys/devices/pci0/port/config", config('\x1d')},
                   {bridge + "/config", config('\x1d')},
                   {bridge + "/gpu/config", ""},
                   {"sys/bus/pci/drivers/nvidia/bind", ""}});
  std::filesystem::create_symlink(tree.at(bridge + "/gpu"),
                                  tree.at("sys/bus/pci/drivers/nvidia/0000:03:00.0"));
  EXPECT_EQ(find_acs_bridges(tree.path()), Strings{"switch"});
  tree.write(bridge + "/config", config('\0'));
  EXPECT_EQ(find_acs_bridges(tree.path()), Strings());
  tree.write(bridge + "/config", std::string(64, '\0'));
  EXPECT_EQ(find_acs_bridges(tree.path()), std::nullopt);
}

TEST(HostHealth, IsReadFromProcAndSys) {
  const Tree tree({{"proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX Open Kernel Module"},
                   {"proc/loadavg", "0.1 2.50 0.3 2/900 77"},
                   {"proc/sys/kernel/pid_max", "1000"},
                   {"proc/sys/fs/file-nr", "85 0 100"},
                   {"proc/meminfo", "MemAvailable: 51200 kB\nSwapTotal: 2048 kB\n"},
                   {"proc/1/stat", "1 (nv-fabricmanage) S 0"},
                   {"proc/2/stat", "2 (a) b) Z 1"},
                   {"proc/3/stat", "3 (nvidia-smi) D 1"},
                   {"proc/spl/kstat/zfs/tank/state", "DEGRADED\n"},
                   {"sys/fs/lustre/health_check", "healthy\n"},
                   {"sys/devices/system/edac/mc/mc0/ue_count", "1\n"},
                   {"sys/devices/system/edac/mc/mc1/ue_count", "2\n"},
                   {"sys/class/infiniband/rdmap0s6/device/device", "0xefa1\n"},
                   {"sys/class/infiniband/rdmap0s6/ports/1/state", "4: ACTIVE\n"},
                   {"sys/bus/pci/drivers/nouveau/0000:01:00.0", ""},
                   {"dev/nvidiactl", ""},
                   {"etc/ld.so.cache", "/lib/libibverbs.so.1"},
                   {"opt/driver/libcuda.so.1", ""}});
  HostHealth health{.rdma_ports = read_rdma_ports(tree.path())};
  read_system(tree.path(), health);
  health.software = read_software(
      tree.path(), health,
      {{"LD_LIBRARY_PATH", "/opt/driver"}, {"CUDA_PROFILE", "1"}, {"CUDA_LAUNCH_BLOCKING", "0"}});
  run_to_end(read_processes(tree.path(), health));
  run_to_end(read_storage(tree.path(), 60s, health));

  EXPECT_EQ(health.rdma_ports.at(0).link_layer, "EFA");
  EXPECT_THAT(health.software.missing_libraries, ElementsAre("libnvidia-ml.so.1"));
  EXPECT_THAT(health.software.forbidden_devices, ElementsAre("/dev/infiniband/uverbs0"));
  EXPECT_THAT(health.software.harmful_variables, ElementsAre("CUDA_PROFILE"));
  EXPECT_TRUE(health.software.has_open_module && health.software.has_nouveau &&
              health.software.runs_fabric_manager);
  EXPECT_THAT(
      (std::vector<int64_t>{health.tasks_percent, health.handles_percent, *health.available_mib,
                            health.swap_mib, health.fatal_memory_errors, health.zombies}),
      ElementsAre(90, 85, 50, 2, 3, 1));
  EXPECT_EQ(health.load, 2.5);
  EXPECT_THAT(health.stuck_processes, ElementsAre("nvidia-smi"));
  EXPECT_THAT(health.unhealthy_filesystems,
              ElementsAre(std::pair("the ZFS pool tank", "DEGRADED")));
}

}  // namespace
}  // namespace clusterctl

#include <gmock/gmock.h>

#include "agent/environment/network_setup.hpp"
#include "agent/facts/gpus.hpp"
#include "agent/facts/machine.hpp"
#include "agent/facts/nvidia_xml.hpp"
#include "agent/facts/pci.hpp"
#include "common/text/error.hpp"
#include "tests/support/tree.hpp"

namespace clusterctl {
namespace {

using testing::ElementsAre;

TEST(NvidiaXml, ReadsRenamedTagsAndSkipsWarningsAndDesktops) {
  const GpuFacts facts = parse_nvidia_xml(R"(WARNING: infoROM is corrupted at gpu 0000:01:00.0
    <?xml version="1.0" ?><nvidia_smi_log>
      <driver_version>Deprecated</driver_version><kmd_version>610.1</kmd_version>
      <cuda_umd_version>14.0</cuda_umd_version>
      <gpu id="00000000:01:00.0"><product_name>A &amp; B</product_name>
        <mig_mode><current_mig>Enabled</current_mig></mig_mode>
        <fb_memory_usage><total>100 MiB</total><free>N/A</free></fb_memory_usage>
        <processes>
          <process_info><pid>1</pid><type>G</type></process_info>
          <process_info><pid>2</pid><type>M+C</type><process_name>python</process_name></process_info>
        </processes></gpu>
      <gpu><fb_memory_usage><total>GPU is lost</total></fb_memory_usage></gpu>
    </nvidia_smi_log> trailing words)");
  EXPECT_EQ(facts.driver_version, "610.1");
  EXPECT_EQ(facts.cuda_version, "14.0");
  ASSERT_EQ(facts.gpus.size(), 2U);
  const Gpu& gpu = facts.gpus[0];
  EXPECT_EQ(std::tuple(gpu.name, gpu.bus_id, gpu.memory_mib, gpu.mig, gpu.lost),
            std::tuple("A & B", "00000000:01:00.0", 100, true, false));
  EXPECT_EQ(gpu.free_mib, std::nullopt);
  ASSERT_EQ(gpu.processes.size(), 1U);
  EXPECT_EQ(gpu.processes[0].name, "python");
  EXPECT_TRUE(facts.gpus[1].lost);
  EXPECT_EQ(facts.gpus[1].index, 1);
}

TEST(NvidiaXml, RefusesAnythingButAWholeReport) {
  for (const char* text : {"", "No devices were found", "<nvidia_smi_log><gpu>",
                           "<nvidia_smi_log><gpu id=></nvidia_smi_log>"}) {
    EXPECT_THROW(parse_nvidia_xml(text), Error) << text;
  }
}

TEST(NvidiaXml, RefusesNestingThatWouldExhaustTheStack) {
  std::string report = "<nvidia_smi_log>";
  for (int i = 0; i < 1'000'000; ++i) report += "<a>";
  EXPECT_THROW(parse_nvidia_xml(report + "</nvidia_smi_log>"), Error);
}

TEST(NvidiaXml, TakesTheTemperatureLimitFromItsMargin) {
  const auto limit = [](const std::string& margin) {
    return parse_nvidia_xml(
               "<nvidia_smi_log><gpu><temperature><gpu_temp>90 C</gpu_temp>"
               "<gpu_temp_tlimit>" +
               margin +
               "</gpu_temp_tlimit>"
               "</temperature></gpu></nvidia_smi_log>")
        .gpus.at(0)
        .health.max_celsius;
  };
  EXPECT_EQ(limit("-3 C"), 87);
  EXPECT_EQ(limit("N/A"), std::nullopt);
}

TEST(VisibleDevices, AreReadAsCudaReadsThem) {
  const auto visible = [](const std::string& value) {
    std::vector<Gpu> gpus = {{.index = 0, .uuid = "GPU-aa11"},
                             {.index = 1, .uuid = "GPU-bb22"},
                             {.index = 2, .uuid = "GPU-cc33"}};
    hide_gpus(gpus, value);
    std::string indices;
    for (const Gpu& gpu : gpus) indices += gpu.hidden_by.empty() ? std::to_string(gpu.index) : "";
    return indices;
  };
  const Variables expected = {{"2,0", "02"}, {"1, 2,", "12"}, {"GPU-bb,0", "01"}, {"0,-1,2", "0"},
                              {"", ""},      {"7,1", ""},     {"NoDevFiles", ""}};
  for (const auto& [value, indices] : expected) EXPECT_EQ(visible(value), indices) << value;
}

TEST(Pci, KnowsAGpuBeforeTuringWithoutItsDriver) {
  const auto is_old = [](const char* device) {
    const std::string folder = "sys/bus/pci/devices/0000:01:00.0/";
    const Tree root({{folder + "vendor", "0x10de\n"},
                     {folder + "class", "0x030200\n"},
                     {folder + "device", device}});
    return count_pci_devices(root.path()).has_pre_turing_gpu;
  };
  EXPECT_TRUE(is_old("0x1db1\n"));   // V100
  EXPECT_FALSE(is_old("0x1eb8\n"));  // T4
}

TEST(NetworkSetup, TakesVariablesBeforeFilesAndWholeLibraryNames) {
  using namespace std::string_literals;
  const Tree root(
      {{"etc/nccl.conf", "NCCL_IB_HCA=of_the_system\nNCCL_NET=IB\n#NCCL_IB_DISABLE=1\n"},
       {"home/.nccl.conf", "NCCL_IB_HCA=own\n"},
       {"mpi/etc/openmpi-mca-params.conf", "btl_tcp_if_exclude = lo,docker0\n"},
       {"etc/ld.so.cache", "/lib/libcudart.so.12\0/lib/libfabric.so.1\0"s},
       {"runtime/lib/verbs/libibverbs.so.1", ""},
       {"opt/libnccl-net-ofi.so", ""}});
  EnvironmentFacts facts{.trainer = "/runtime/bin/trainer", .mpirun = "/mpi/bin/mpirun"};
  read_network_setup(
      root.path(), {{"HOME", "/home"}, {"NCCL_NET", "Socket"}, {"LD_LIBRARY_PATH", "/opt"}}, facts);
  EXPECT_EQ(facts.settings, (Variables{{"NCCL_IB_HCA", "own"},
                                       {"NCCL_NET", "Socket"},
                                       {"OMPI_MCA_btl_tcp_if_exclude", "lo,docker0"}}));
  EXPECT_THAT(facts.network_libraries,
              ElementsAre("libibverbs.so.1", "libfabric.so.1", "libnccl-net-ofi.so"));
}

TEST(Machine, CountsPhysicalCoresAmongTheAllowedCpus) {
  const std::string cpu = "sys/devices/system/cpu/";
  const Tree root({{"proc/self/status", "Name:\tx\nCpus_allowed_list:\t0-1,4,8-63\n"},
                   {"proc/meminfo", "MemTotal:  2097152 kB\n"},
                   {cpu + "online", "0-7\n"},
                   {cpu + "cpu0/topology/thread_siblings_list", "0,4\n"},
                   {cpu + "cpu1/topology/thread_siblings_list", "1,5\n"},
                   {cpu + "cpu1/topology/physical_package_id", "1\n"},
                   {cpu + "cpu4/topology/thread_siblings_list", "0,4\n"},
                   {"sys/fs/cgroup/cpu.max", "max 100000\n"}});
  const auto cpus = allowed_cpus(root.path());
  EXPECT_THAT(cpus, ElementsAre(0, 1, 4));
  const auto cores = cores_of(root.path(), cpus);
  EXPECT_THAT(cores, ElementsAre(0, 1, 0));
  EXPECT_THAT(sockets_of(root.path(), cpus), ElementsAre(0, 1, 0));
  EXPECT_EQ(usable_cores(root.path(), cores), 2);
  EXPECT_EQ(memory_mib(root.path()), 2048);
  root.write("sys/fs/cgroup/cpu.max", "150000 100000\n");
  EXPECT_EQ(usable_cores(root.path(), cores), 1);
}

}  // namespace
}  // namespace clusterctl

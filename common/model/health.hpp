// The facts that only checks read. What a host cannot tell stays empty.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace clusterctl {

using Count = std::optional<int64_t>;

struct GpuMemoryHealth {
  std::string ecc;  // "Enabled" or "Disabled", now and after the next reset.
  std::string pending_ecc;
  int64_t recent_uncorrectable = 0;  // Since the driver was loaded.
  int64_t lifetime_uncorrectable = 0;
  int64_t sram_correctable = 0;
  int64_t dram_correctable = 0;
  bool past_sram_limit = false;
  bool is_unrepairable = false;
  bool awaits_repair = false;  // Of a row, a page, a channel or a TPC.
  bool remap_failed = false;
  int64_t remapped_rows = 0;  // For uncorrectable errors.
  int64_t retired_pages = 0;
};

struct GpuLinks {
  Count pcie_width;
  Count pcie_max_width;
  Count pcie_generation;
  Count pcie_max_generation;  // That both the GPU and its slot have.
  int64_t pcie_replays = 0;
  int nvlinks_up = 0;
  int nvlinks_down = 0;
  int64_t nvlink_retries = 0;  // Replays and recoveries.
  int64_t nvlink_crc_errors = 0;
  std::string fabric_state;
  std::string fabric_status;
  std::string fabric_health;
};

struct GpuHealth {
  std::string serial;
  std::string vbios;
  std::string gsp_firmware;
  std::string persistence;
  std::string compute_mode;
  std::string recovery_action;
  std::vector<std::string> slowdowns;  // Such as "hw_power_brake_slowdown".
  Count use_percent;
  Count celsius;
  Count max_celsius;
  Count memory_celsius;
  Count max_memory_celsius;
  Count watts;
  Count max_watts;
  Count application_mhz;
  GpuMemoryHealth memory;
  GpuLinks links;
};

struct RdmaPort {
  std::string name;  // "mlx5_0/1"
  std::string board;
  std::string firmware;
  std::string link_layer;  // "InfiniBand", "Ethernet" for RoCE, or "EFA".
  std::string state;       // "ACTIVE", "DOWN", "INIT" or "ARMED".
  int64_t gbps = 0;
  int64_t times_down = 0;
  int64_t symbol_errors = 0;

  bool is_active() const { return state == "ACTIVE"; }
};

struct Disk {
  std::string path;
  int64_t bytes = 0;
  int64_t free_bytes = 0;
  int64_t inodes = 0;
  int64_t free_inodes = 0;
  bool is_writable = true;
};

struct KernelLine {
  std::string text;
  Count age_s;
};

// What often takes root to read.
struct PrivilegedFacts {
  std::optional<std::vector<KernelLine>> kernel_log;      // Only its lines about known problems.
  std::optional<std::vector<std::string>> fabric_errors;  // Since Fabric Manager last started.
  std::optional<std::vector<std::string>> acs_bridges;    // PCI bridges that redirect peer traffic.
};

struct Software {
  bool has_nvidia_module = false;
  bool has_open_module = false;
  bool has_nouveau = false;
  bool has_peer_memory = false;
  bool runs_fabric_manager = false;
  std::vector<std::string> missing_libraries;  // Of the GPU driver's.
  std::vector<std::string> forbidden_devices;  // Device files that the user cannot open.
  std::vector<std::string> harmful_variables;
};

struct ScriptResult {
  std::string name;
  std::string ending;  // Empty when it succeeded.
  std::string output;  // Its end.
};

struct HostHealth {
  std::string kernel;
  std::string system;
  std::string bios;
  std::string cpu_model;
  bool is_virtual = false;
  bool has_systemd = false;  // As a container has not.
  int nvswitches = 0;
  int efa_devices = 0;
  int nvme_drives = 0;
  Count available_mib;
  int64_t swap_mib = 0;
  double load = 0;
  int64_t memory_errors = 0;  // Corrected, and not, as EDAC counts them.
  int64_t fatal_memory_errors = 0;

  Count memlock_bytes;  // These two are empty when unlimited.
  Count open_files;
  bool may_read_processes = true;  // By process_vm_readv, which Open MPI would use.
  int handles_percent = 0;         // Of the whole system's limits.
  int tasks_percent = 0;
  int zombies = 0;
  std::vector<std::string> stuck_processes;
  std::vector<std::string> other_users;  // People, who have processes there.

  std::vector<Disk> disks;
  std::optional<Disk> shared_memory;
  std::vector<std::string> hung_mounts;
  std::map<std::string, std::string>
      unhealthy_filesystems;  // Lustre, or a ZFS pool, and its state.
  std::vector<RdmaPort> rdma_ports;
  Software software;
  PrivilegedFacts privileged;
  std::vector<ScriptResult> scripts;

  int64_t asked_us = 0;  // By its own clock.
  int64_t answered_us = 0;
};

}  // namespace clusterctl

// The steps of a playbook, as a host gets them: checked, and with their variables filled in.
#pragma once

#include "common/model/facts.hpp"
#include "common/model/replies.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// What a playbook's conditions and templates can know.
struct OsFacts {
  static constexpr std::string_view kind = "os_facts";
  std::string hostname;
  std::string address;
  std::string user;
  std::string home;
  std::string boot_id;
  std::string architecture;
  std::string kernel;
  std::string os;  // These four from /etc/os-release.
  std::string os_version;
  std::string os_codename;
  std::string os_family;  // "debian", "redhat", or empty.
  bool has_systemd = false;
  int cpus = 0;
  int64_t memory_mib = 0;
  int nvswitches = 0;
  int efa_devices = 0;
  GpuFacts gpu;
};

struct DescribeHost {
  static constexpr std::string_view kind = "describe_host";
  using Reply = OsFacts;
  int64_t gpu_timeout_ms = 0;  // 0 leaves nvidia-smi, which may take seconds, unasked.
};

struct RunningJobs {
  static constexpr std::string_view kind = "running_jobs";
  std::vector<std::string> ids;
};

struct ListRunningJobs {
  static constexpr std::string_view kind = "list_running_jobs";
  using Reply = RunningJobs;
};

struct StepResult {
  static constexpr std::string_view kind = "step_result";
  bool changed = false;  // Or would have, in a dry run.
  std::string summary;   // Such as "install tmux".
  std::string diff;
};

// A switch is "true" or "false", a mode is octal, and each setting is NAME=VALUE.
using StepFields = std::map<std::string, std::vector<std::string>>;

// Any number of `Note` precede the reply.
struct ApplyStep {
  static constexpr std::string_view kind = "apply_step";
  using Reply = StepResult;
  std::string type;
  StepFields fields;
  bool dry_run = false;
  int64_t limit_ms = 0;
  std::string attachment;  // A file's content.
};

// As a type of step: the result is `changed` if the guards among the fields let their step run.
inline constexpr std::string_view guards_type = "guards";

struct RuntimePlace {
  static constexpr std::string_view kind = "runtime_place";
  std::string folder;
  std::string link_dest;  // That of the newest other runtime, if there is one.
  bool is_complete = false;
};

// Writes nothing.
struct LocateRuntime {
  static constexpr std::string_view kind = "locate_runtime";
  using Reply = RuntimePlace;
  std::string id;
};

// Tries its programs, and marks it as whole. Jobs use only a runtime that is so marked.
struct MarkRuntimeComplete {
  static constexpr std::string_view kind = "complete_runtime";
  using Reply = Done;
  std::string folder;
};

}  // namespace clusterctl

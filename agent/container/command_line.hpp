#pragma once

#include "common/model/container.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// Where a container sees the agent.
inline constexpr const char* agent_inside = "/.clusterctl-agent";

struct ContainerSpec {
  std::string name;
  std::string image;
  bool is_podman = false;
  bool with_gpus = false;
  // Without one there is no limit on processes, and runc refuses to lift it.
  bool has_cgroup = true;
  Strings devices;
  std::vector<Mount> mounts;  // With full paths.
  Variables variables;        // Never a secret: `ps` shows these.
  std::string user;           // "UID:GID".
  Strings groups;             // The user's others, through which data is often readable.
  int64_t stack_bytes = 0;
  int64_t memlock_bytes = -1;  // -1 for no limit.
  Strings role;                // The agent's arguments.
};

// What follows `docker` or `podman`.
Strings run_arguments(const ContainerSpec& spec);

}  // namespace clusterctl

#include "agent/container/command_line.hpp"

#include "common/text/error.hpp"

namespace clusterctl {

Strings run_arguments(const ContainerSpec& spec) {
  Strings arguments = {"run",
                       "--rm",
                       "--pull=never",
                       "--name=" + spec.name,
                       "--label=clusterctl",
                       "--network=host",  // Also shares the abstract sockets.
                       "--uts=host",      // Records are filed under the host's name.
                       "--ipc=host",      // A private /dev/shm has 64 MB.
                       "--cap-add=IPC_LOCK",
                       "--cap-add=SYS_NICE",  // NCCL places its host memory by NUMA node.
                       format_text("--ulimit=memlock={0}:{0}", spec.memlock_bytes),
                       "--security-opt=label=disable",  // SELinux would bar the mounts.
                       "--no-healthcheck",
                       "--user=" + spec.user};
  for (const auto& group : spec.groups) arguments.push_back("--group-add=" + group);
  if (spec.stack_bytes > 0)
    arguments.push_back(format_text("--ulimit=stack={0}:{0}", spec.stack_bytes));
  if (spec.has_cgroup) arguments.emplace_back("--pids-limit=-1");
  if (spec.with_gpus) {
    arguments.emplace_back(spec.is_podman ? "--device=nvidia.com/gpu=all" : "--gpus=all");
  }
  for (const auto& device : spec.devices) arguments.push_back("--device=" + device);
  // An engine refuses two mounts in one place, so the later wins.
  std::map<std::string, const Mount*> by_target;
  for (const Mount& mount : spec.mounts) by_target[mount.target] = &mount;
  for (const auto& [target, mount] : by_target) {
    if (contains(mount->source + target, ":")) {
      throw Error(mount->source + " cannot be mounted in a container, because of a colon",
                  "rename it");
    }
    arguments.push_back(
        format_text("--volume={}:{}{}", mount->source, target, mount->is_read_only ? ":ro" : ""));
  }
  for (const auto& [name, value] : spec.variables) {
    arguments.push_back(format_text("--env={}={}", name, value));
  }
  arguments.insert(arguments.end(), {format_text("--entrypoint={}", agent_inside), spec.image});
  arguments.insert(arguments.end(), spec.role.begin(), spec.role.end());
  return arguments;
}

}  // namespace clusterctl

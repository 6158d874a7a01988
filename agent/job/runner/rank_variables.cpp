#include "agent/job/runner/rank_variables.hpp"

#include <algorithm>

namespace clusterctl {

Variables rank_variables(const Job& job, int index, int local_rank, const MeetingPoint& meeting) {
  const JobHost& host = job.hosts.at(index);
  Variables variables = {{"MASTER_ADDR", meeting.address},
                         {"ROLE_NAME", "default"},
                         {"TORCHELASTIC_RUN_ID", job.id},
                         // Otherwise rank 0 would look for torchrun's store, and host none.
                         {"TORCHELASTIC_USE_AGENT_STORE", "False"}};
  const auto set = [&](std::initializer_list<const char*> names, int64_t value) {
    for (const char* name : names) variables[name] = std::to_string(value);
  };
  set({"RANK", "ROLE_RANK"}, host.first_rank + local_rank);
  set({"WORLD_SIZE", "ROLE_WORLD_SIZE"}, job.ranks());
  set({"LOCAL_RANK"}, local_rank);
  set({"LOCAL_WORLD_SIZE", "LOCAL_SIZE"}, host.ranks);
  set({"GROUP_RANK", "NODE_RANK", "CROSS_RANK"}, index);
  set({"GROUP_WORLD_SIZE", "CROSS_SIZE"}, std::ssize(job.hosts));
  set({"MASTER_PORT"}, meeting.port);
  set({"CLUSTERCTL_ATTEMPT", "TORCHELASTIC_RESTART_COUNT"}, job.attempt);
  set({"TORCHELASTIC_MAX_RESTARTS"}, job.request.max_restarts);
  // Our hook refuses a launcher that forms a smaller world.
  if (!job.request.has_independent_ranks) set({"CLUSTERCTL_RANKS"}, job.ranks());
  if (!job.request.per_node) return variables;
  // Without a distribution, SageMaker gives only the meeting point. Given LOCAL_RANK, Accelerate
  // would take the process for one of many, and use a single GPU.
  if (job.request.sagemaker && !job.request.mpi) {
    std::erase_if(variables, [](const auto& one) {
      return !one.first.starts_with("CLUSTERCTL_") && !one.first.starts_with("MASTER_");
    });
  }

  // torchrun takes its flags from these, so it can be the program.
  variables["PET_MASTER_ADDR"] = meeting.address;
  set({"PET_MASTER_PORT"}, meeting.port);
  set({"PET_NODE_RANK"}, index);
  set({"PET_NNODES"}, std::ssize(job.hosts));
  set({"PET_NPROC_PER_NODE"}, std::max(1, host.gpus));
  if (job.request.sagemaker) return variables;
  // Wrapper scripts read these, as those of OpenMMLab and LLaMA-Factory do.
  set({"NNODES"}, std::ssize(job.hosts));
  set({"NPROC_PER_NODE", "GPUS_PER_NODE"}, std::max(1, host.gpus));
  return variables;
}

std::string with_job_folder(const std::string& argument, const std::string& folder) {
  // With a space, it is a script for a shell, which does its own quoting.
  if (words(argument).size() != 1) return argument;
  const size_t start = argument.starts_with('$') ? 0 : argument.find('=') + 1;
  const std::string name = split(argument.substr(start), '/').front();
  if (name != format_text("${}", job_folder_variable) &&
      name != format_text("${{{}}}", job_folder_variable)) {
    return argument;
  }
  return argument.substr(0, start) + folder + argument.substr(start + name.size());
}

}  // namespace clusterctl

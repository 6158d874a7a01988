#pragma once

#include "common/model/job.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

struct MeetingPoint {
  std::string address;
  int port = 0;
};

// What torchrun would tell that rank of the job's host `index`, and what DeepSpeed's launcher adds.
Variables rank_variables(const Job& job, int index, int local_rank, const MeetingPoint& meeting);

inline constexpr const char* job_folder_variable = "CLUSTERCTL_JOB_FOLDER";

// Replaces that variable where it begins an argument or an option's value. No shell is there to.
std::string with_job_folder(const std::string& argument, const std::string& folder);

}  // namespace clusterctl

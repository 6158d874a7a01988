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

}  // namespace clusterctl

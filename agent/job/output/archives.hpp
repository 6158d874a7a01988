// `merged` is a folder that has model/ and output/data/, as a job's own has.
#pragma once

#include "common/async/loop.hpp"
#include "common/model/job.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// This host's newest weights, under the names that `fetch` gives them, and the metrics.
Task<> add_trainer_results(Job job, std::string merged);

// `folder` appears once both archives are whole.
Task<> pack_archives(std::string merged, std::string folder);

}  // namespace clusterctl

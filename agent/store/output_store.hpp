// Where a job's --output waits on a host:
//
//   ~/.clusterctl/jobs/ID/files/{model,output,checkpoints}/    what the user's program writes
//   ~/.clusterctl/jobs/ID/archives/                            on the first host, once it has ended
#pragma once

#include "common/model/channel_requests.hpp"

namespace clusterctl {

std::string make_job_folder(const std::string& job_id);
std::string archives_of(const std::string& job_folder);

ArchivesPlace locate_archives(const std::string& job_id);

}  // namespace clusterctl

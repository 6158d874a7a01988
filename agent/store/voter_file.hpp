// ~/.clusterctl/jobs/ID/voters.HOSTNAME.json
#pragma once

#include "common/model/voters.hpp"

namespace clusterctl {

// A full disk must not keep a job from ending, so this host then stores none.
void write_voter_record(const std::string& job_id, const VoterRecord& record);
std::optional<VoterRecord> read_voter_record(const std::string& job_id);

}  // namespace clusterctl

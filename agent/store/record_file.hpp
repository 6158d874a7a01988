#pragma once

#include "common/async/group.hpp"
#include "common/model/job.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// The record of one supervisor or runner in one attempt, and the folder that it lies in.
class RecordFile {
public:
  // Throws Error when it cannot be written.
  RecordFile(const Job& job, int index);
  RecordFile(const RecordFile&) = delete;
  RecordFile& operator=(const RecordFile&) = delete;
  ~RecordFile();

  const std::string& folder() const { return folder_; }
  const JobStatus& status() const { return record_.status; }

  // A full disk does not end a job, and room is kept for its result.
  void set_status(const JobStatus& status);
  // Stored with the next status.
  void add(const RankEnd& end) { record_.rank_ends.push_back(end); }

private:
  std::string reserve_path() const { return folder_ + "/reserve"; }

  std::string folder_;
  JobRecord record_;
  TaskGroup touching_{TaskGroup::Failure::fatal};
};

}  // namespace clusterctl

#pragma once

#include "agent/job/supervisor/replicator.hpp"
#include "common/generations/mirror.hpp"

namespace clusterctl {

// Has the hosts send each new generation to the --output in S3, each its own files.
class Uploader {
public:
  Uploader(const StartSupervisor& start, FileLinks& links, Replicator& replicator);

  // Runs until it is cancelled. `job` follows the attempts. `report` hears the result of each try.
  Task<> keep_uploading(const Job& job, std::function<void(const std::string&)> report);
  // Returns why it failed.
  Task<std::string> try_uploading(Job job);
  // Throws Error.
  Task<> upload_newest(Job job, bool is_last);

private:
  Task<> upload(const FileVersions& files);
  Task<> upload_from(int member, std::string files);

  FileLinks& links_;
  Replicator& replicator_;
  Mirror mirror_;
};

}  // namespace clusterctl

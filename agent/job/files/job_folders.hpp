// The folders on this host whose content is a job's files.
#pragma once

#include <map>

#include "common/generations/generation.hpp"
#include "common/model/code_requests.hpp"
#include "common/model/job.hpp"

namespace clusterctl {

class JobFolders {
public:
  JobFolders(const std::string& job_id, const JobRequest& request);

  // By the name that begins those of its files. They need not exist.
  const Variables& paths() const { return paths_; }
  void keep_only(const Strings& names);
  // Empty when it is in none of these folders.
  std::string folder_of(std::string_view name) const;
  std::string path_of(const std::string& name) const;

  // Ours, Python's caches, and the like.
  static bool is_never_a_result(std::string_view name);
  // Either that, or by --no-sync.
  bool is_left_out(std::string_view name) const;

  // Whether that file is as the --workdir had it. Reads it, unless its size tells.
  bool is_code(const std::string& name, const struct stat& info) const;

private:
  Variables paths_;
  Strings unsynced_;
  std::vector<SnapshotFile> code_;  // By name.
};

}  // namespace clusterctl

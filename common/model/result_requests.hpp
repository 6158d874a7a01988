#pragma once

#include "common/model/job.hpp"

namespace clusterctl {

struct ResultFolders {
  static constexpr std::string_view kind = "result_folders";
  Variables paths;  // By the first part of the files' names.
};

// The reply's text lists what lies in the job's folders, but for its code.
struct ListResults {
  static constexpr std::string_view kind = "list_results";
  using Reply = ResultFolders;
  std::string job_id;
  JobRequest request;
};

}  // namespace clusterctl

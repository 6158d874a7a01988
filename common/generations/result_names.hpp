#pragma once

#include <set>

#include "common/generations/generation.hpp"
#include "common/model/job_host.hpp"

namespace clusterctl {

// Finds each of a job's files a name of its own, in the folder of `fetch` or in the --output. The
// job's folder and its workdir both become files/. A file whose name is taken there, by another
// host's or the other folder's, goes in files-HOST/ or workdir-HOST/.
class ResultNames {
public:
  // Whether `left` has the better claim to a name.
  static bool goes_first(const FileVersion& left, const FileVersion& right);

  std::string take(const std::string& name, std::string host);

private:
  bool try_to_take(const std::string& name);

  std::set<std::string, std::less<>> taken_;
};

// What the job calls the host at that place.
std::string name_of_place(const std::vector<JobHost>& hosts, int place);

// Each content of each name once, under its name in the results, and sorted by that.
FileVersions name_results(FileVersions files, const std::vector<JobHost>& hosts);

}  // namespace clusterctl

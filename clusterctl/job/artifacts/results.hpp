// All that a job has made, and where each piece can be had. `fetch` brings these, and `clean` and
// `ec2 down` ask whether it has.
#pragma once

#include "clusterctl/job/artifacts/artifact_index.hpp"
#include "clusterctl/job/artifacts/host_stores.hpp"

namespace clusterctl {

struct ResultCopy {
  size_t host = 0;
  FileVersion file;  // Named by its full path there. It must have the hash, if one is given.
  int64_t stamp = 0;
  int64_t step = 0;  // Of weights.
  // By which a copy that was fetched before is known to be newer.
  std::pair<int64_t, int64_t> recency;
};

enum class ResultKind { of_program, weights, of_trainer, log, process_log, metrics };

struct Result {
  std::string name;  // Below the folder of `fetch`.
  ResultKind kind = ResultKind::of_program;
  std::vector<ResultCopy> copies;  // The best first. Of metrics, one for each attempt.
  std::string mark;                // Stands for its content, once that is fetched.
  bool is_delivered = false;       // The --output has it.
  bool outlasts_job = false;       // It lies in a folder that the user named, which `clean` leaves.
};

struct MissingResult {
  std::string name;
  std::string why;
};

struct Results {
  std::vector<Result> files;
  // What is known to exist, or may, and has no copy to ask for.
  std::vector<MissingResult> missing;
  bool may_lack_work = false;  // Some of that is more than logs.
  std::vector<size_t> hosts;   // Those that answered, and know the job.
  std::vector<SilentHost> silent;
};

// For the one job of `search`.
Task<Results> list_job_results(Fleet& fleet, const JobSearch& search);

// Tells the hosts of these marks, and returns all that any of them has been told.
Task<std::set<std::string>> exchange_marks(Fleet& fleet, std::string job_id,
                                           std::vector<size_t> hosts, Strings marks);

std::string mark_of_stamp(int64_t stamp);

}  // namespace clusterctl

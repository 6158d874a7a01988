// What the controller may ask an agent in order to move a job's files.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>
#include "common/model/replies.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

inline constexpr int64_t file_piece_bytes = int64_t{4} << 20;

enum class FileKind {
  weights,
  optimizer,
  best,
  classes,
  timeline,
  metrics,
  rank_log,
  launcher_log,
  stacks,
  supervisor_log,
  runner_log,
  shim_log
};
constexpr auto enum_names(FileKind) {
  return std::to_array<std::string_view>({"weights", "optimizer", "best", "classes", "timeline",
                                          "metrics", "rank_log", "launcher_log", "stacks",
                                          "supervisor_log", "runner_log", "shim_log"});
}

constexpr bool is_process_log(FileKind kind) {
  return kind >= FileKind::supervisor_log;
}

constexpr bool is_of_one_attempt(FileKind kind) {
  return kind >= FileKind::metrics;
}

// A log, or a file of the trainer's. The controller names its copy from the kind and the numbers,
// never from the path.
struct JobFile {
  FileKind kind = FileKind::weights;
  int64_t number = 0;  // A checkpoint's step, a log's rank, or a launcher's host.
  int attempt = 0;     // Of metrics and logs.
  std::string path;
  int64_t bytes = 0;
  int64_t stamp = 0;   // Changes whenever the file does.
  int64_t offset = 0;  // Where a later part of a log begins.
};

struct JobFiles {
  static constexpr std::string_view kind = "job_files";
  int64_t run = 0;  // The newest that has checkpoints on this host, and the only one listed.
  std::vector<JobFile> files;
  bool knows_job = false;
};

struct Freed {
  static constexpr std::string_view kind = "freed";
  int64_t bytes = 0;
};

// Refused for a job that runs on that host.
struct RemoveJobs {
  static constexpr std::string_view kind = "remove_jobs";
  using Reply = Freed;
  std::vector<std::string> job_ids;
  bool keeps_code_and_data = false;   // Otherwise, whatever no job needs any more goes too.
  std::vector<std::string> runtimes;  // The ids of the controller's own, which stay.
};

// None on a host that has no record of the job.
struct ListJobFiles {
  static constexpr std::string_view kind = "list_job_files";
  using Reply = JobFiles;
  std::string job_id;
  std::string log_folder;  // As given to --log-dir; empty for the job's own folder.
};

// Refused unless the file can be read.
struct RequireFile {
  static constexpr std::string_view kind = "require_file";
  using Reply = Done;
  std::string path;
};

struct StoredWeights {
  static constexpr std::string_view kind = "stored_weights";
  std::string path;  // Empty until the host has the whole file.
};

// One piece of a file of starting weights, which the host keeps under its hash.
struct StoreWeights {
  static constexpr std::string_view kind = "store_weights";
  using Reply = StoredWeights;
  std::string sha256;
  int64_t bytes = 0;
  int64_t offset = 0;
  std::string attachment;
};

}  // namespace clusterctl

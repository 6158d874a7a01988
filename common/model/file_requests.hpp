// What the controller may ask an agent in order to move a job's files.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/requests.hpp"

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
  output
};

constexpr auto enum_names(FileKind) {
  return std::to_array<std::string_view>({"weights", "optimizer", "best", "classes", "timeline",
                                          "metrics", "rank_log", "launcher_log", "output"});
}

constexpr bool is_of_one_attempt(FileKind kind) {
  return kind == FileKind::metrics || kind == FileKind::rank_log || kind == FileKind::launcher_log;
}

// The controller names its copy from the kind, the numbers and `name`, never from the path.
struct JobFile {
  FileKind kind = FileKind::weights;
  int64_t number = 0;  // A checkpoint's step, a log's rank, or a launcher's host.
  int attempt = 0;     // Of metrics and logs.
  std::string path;
  int64_t bytes = 0;
  int64_t modified_us = 0;
  uint64_t inode = 0;
  int64_t offset = 0;  // Where a later part of a log begins.
  std::string name;    // Of an output of the user's program: a relative path.
};

struct JobFiles {
  static constexpr std::string_view kind = "job_files";
  int64_t run = 0;  // The newest that has checkpoints on this host, and the only one listed.
  std::vector<JobFile> files;
  int64_t fetched_us = 0;  // Files that were last changed by then have been fetched.
};

struct MarkFetched {
  static constexpr std::string_view kind = "mark_fetched";
  using Reply = Done;
  std::string job_id;
  int64_t fetched_us = 0;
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
  bool keeps_code_and_data = false;  // Otherwise, whatever no job needs any more goes too.
};

// None on a host that has no record of the job.
struct ListJobFiles {
  static constexpr std::string_view kind = "list_job_files";
  using Reply = JobFiles;
  std::string job_id;
  std::string log_folder;  // As given to --log-dir; empty for the job's own folder.
};

struct FilePiece {
  static constexpr std::string_view kind = "file_piece";
  std::string attachment;  // Empty at the end.
};

// A file stays open from offset 0 on, so it can be read to its end even if it is removed.
struct ReadFilePiece {
  static constexpr std::string_view kind = "read_file_piece";
  using Reply = FilePiece;
  std::string path;
  int64_t offset = 0;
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

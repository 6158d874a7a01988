#pragma once

#include "common/text/strings.hpp"

namespace clusterctl {

// The "rank" whose log holds the output of Open MPI's own programs, and the runner's notes.
inline constexpr int launcher_rank = -1;

struct LogCursor {
  int rank = 0;
  std::optional<int64_t> offset;  // Without one, reading starts `last_lines` from the end.
  uint64_t inode = 0;             // Another inode means that the file was rotated.
};

struct LogChunk {
  LogCursor next;
  int64_t size = 0;  // This chunk's share of the attachment, in whole lines.
  bool at_end = false;
  std::string error;
};

struct LogChunks {
  static constexpr std::string_view kind = "log_chunks";
  std::vector<LogChunk> chunks;
  int64_t now_us = 0;  // Lines that are not yet in the files will be stamped later than this.
  bool growing = false;
  bool is_superseded = false;  // The job has gone on to a later attempt.
  std::string attachment;
};

// Reads either one host's logs of a job, or the file at `path`.
struct ReadLogs {
  static constexpr std::string_view kind = "read_logs";
  using Reply = LogChunks;
  std::string run;
  int index = 0;
  std::string path;
  std::vector<LogCursor> cursors;
  std::optional<int64_t> last_lines;  // None for the whole file.
  int64_t max_bytes = 0;              // For each cursor.
  bool take_unfinished_line = false;
};

}  // namespace clusterctl

// A generation's manifest: the name and content of each of a job's files, over all its hosts.
//
// Stored, it is a line of JSON and then one record for each version of a file:
//
//   HASH BYTES MODIFIED-US MODE PLACE GENERATION FLAGS/NAME, ended by a NUL byte
//
// Other lists of files use the same records, with more numbers before the slash.
#pragma once

#include <sys/stat.h>

#include <functional>
#include <span>

#include "common/model/generation_info.hpp"
#include "common/text/strings.hpp"
#include "common/transfer/chunk_hash.hpp"

namespace clusterctl {

// Each name begins with one of these, or with "sync-N" for the Nth --sync.
inline constexpr std::string_view job_folder_name = "files";
inline constexpr std::string_view workdir_name = "workdir";
inline constexpr std::string_view home_name = "home";
inline constexpr std::string_view checkpoints_name = "files/checkpoints";
// What a restore has moved out of a job's way. No manifest has these.
inline constexpr std::string_view set_aside_name = "set-aside";

struct FileVersion {
  std::string name;
  ContentHash hash{};  // A link's content is its target. All zero when it is not known.
  int64_t bytes = 0;
  int64_t modified_us = 0;
  int mode = 0;               // As `stat` gives it.
  int place = 0;              // Of the host that wrote it, among the job's hosts.
  int generation = 0;         // In which it was written.
  bool is_log = false;        // It may be copied while it is open.
  bool is_rewritten = false;  // An earlier save had such a file too.

  bool is_link() const { return S_ISLNK(mode); }
  bool has_hash() const { return hash != ContentHash(); }
};

using FileVersions = std::vector<FileVersion>;

struct Generation {
  GenerationInfo info;
  // By name, and then by place. A name has several where hosts wrote their own.
  FileVersions files;
};

// How a host's file stands to the last generation that the host took part in.
enum class FileState { written_here, copied_here, newer, unsynced, unreadable };

std::string hex_of(const ContentHash& hash);
bool is_below(std::string_view name, std::string_view folder);

void append_record(std::string& text, const FileVersion& file,
                   std::initializer_list<int64_t> more = {});
using RecordVisitor = std::function<void(FileVersion file, std::span<const int64_t> more)>;
// Each record must have so many more numbers. Throws Error.
void visit_records(std::string_view text, size_t more, const RecordVisitor& visit);

std::string encode_files(const FileVersions& files);
FileVersions decode_files(std::string_view text);

std::string manifest_head(const GenerationInfo& info);
// Takes the head off `manifest`. Throws Error, also for a format that is too new.
GenerationInfo take_manifest_head(std::string_view& manifest);
std::string encode_manifest(const Generation& generation);
// Throws Error, also for a name that leads out of its folder.
Generation decode_manifest(std::string_view manifest);

// One version of each name: that place's own, or else the last writer's.
FileVersions files_for_place(FileVersions files, int place);

}  // namespace clusterctl

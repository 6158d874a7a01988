// What a supervisor asks of each host's file service. As with the requests about stored
// generations, which it also answers, a text follows each request and each reply.
#pragma once

#include "common/async/loop.hpp"
#include "common/model/generation_requests.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// Files that are rewritten for so long without a pause are taken as they come.
inline constexpr Duration max_unrest = 8s;

struct FolderIdentities {
  static constexpr std::string_view kind = "folder_identities";
  Variables by_folder;  // Hosts that share a folder give the same.
};

// Makes the job's folders.
struct OpenFolders {
  static constexpr std::string_view kind = "open_folders";
  using Reply = FolderIdentities;
};

struct TrackFolders {
  static constexpr std::string_view kind = "track_folders";
  using Reply = StoredGenerations;
  Strings folders;
  Strings shared;  // Other hosts write there too, of which the kernel does not tell.
  bool has_own_store = false;
  bool operator==(const TrackFolders&) const = default;
};

// Of one host or of all. Only `has_new_logs` is about logs.
struct WriteActivity {
  static constexpr std::string_view kind = "activity";
  int64_t events = 0;  // So far.
  bool has_changes = false;
  bool has_new_logs = false;
  bool is_writing = false;
  int64_t calm_ms = INT32_MAX;    // Since the last change.
  int64_t steady_ms = INT32_MAX;  // Since the last change of a new kind.
};

struct AskActivity {
  static constexpr std::string_view kind = "ask_activity";
  using Reply = WriteActivity;
};

struct CapturedChanges {
  static constexpr std::string_view kind = "captured_changes";
  bool is_whole = true;  // No file changed while it was copied.
};

// Copies what has changed into the host's store. The reply's text lists the changes.
struct CaptureChanges {
  static constexpr std::string_view kind = "capture_changes";
  using Reply = CapturedChanges;
};

inline constexpr int any_place = -1;

struct ContentSource {
  int place = any_place;  // Whose files to ask it for.
  std::string address;
  int port = 0;
};

struct Staged {
  static constexpr std::string_view kind = "staged";
  std::vector<int> whole_places;
  std::string problem;  // To the others.
};

// Its text is the files of the next generation. The host gets those of `places` onto its disk.
struct StageGeneration {
  static constexpr std::string_view kind = "stage_generation";
  using Reply = Staged;
  std::vector<int> places;
  std::vector<ContentSource> sources;
};

struct Restored {
  static constexpr std::string_view kind = "restored";
  int64_t set_aside = 0;
  std::string example;  // One of those.
};

// Makes the host's folders match what was staged.
struct RestoreFiles {
  static constexpr std::string_view kind = "restore_files";
  using Reply = Restored;
  GenerationInfo generation;
  int place = 0;
  Strings only_filled;      // Folders that get what they lack, and keep all that they have.
  bool keeps_logs = false;  // The host's own are newer than the generation's.
  std::vector<ContentSource> sources;
};

// Stores the manifest of what was staged.
struct CommitGeneration {
  static constexpr std::string_view kind = "commit_generation";
  using Reply = Done;
  GenerationInfo generation;
  bool has_captured = false;  // It has the changes that the host last captured.
};

// Removes other manifests, and content that none of these has.
struct KeepGenerations {
  static constexpr std::string_view kind = "keep_generations";
  using Reply = Done;
  std::vector<GenerationInfo> generations;  // The newest first.
};

struct SetClosed {
  static constexpr std::string_view kind = "set_closed";
  using Reply = Done;
  bool is_closed = false;
};

// Its text lists files by their names in the --output.
struct UploadFiles {
  static constexpr std::string_view kind = "upload_files";
  using Reply = Done;
};

}  // namespace clusterctl

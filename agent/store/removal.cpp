#include "agent/store/removal.hpp"

#include <filesystem>

#include "agent/store/channel_store.hpp"
#include "agent/store/code_store.hpp"
#include "agent/store/layout.hpp"
#include "agent/store/listing.hpp"
#include "common/os/files.hpp"
#include "common/text/error.hpp"

namespace clusterctl {

namespace fs = std::filesystem;

int64_t remove_tree(const std::string& folder) {
  int64_t bytes = 0;
  for (const auto& name : files_below(folder)) bytes += examine_file(folder + "/" + name).bytes;
  std::error_code error;
  fs::remove_all(folder, error);
  // Another host of a shared home may be removing it too.
  if (error && error != std::errc::no_such_file_or_directory) {
    throw Error(compose("cannot remove {}: {}", folder, error.message()), "mend its permissions");
  }
  return bytes;
}

Freed remove_jobs(const RemoveJobs& request) {
  std::set<std::string> snapshots_in_use;
  std::set<std::string> channels_in_use;
  for (const RecordView& view : list_jobs({}).records) {
    const bool is_doomed = contains(request.job_ids, view.job_id);
    if (is_doomed && view.alive)
      throw Error(compose("job {} runs here", view.job_id), "stop it first");
    if (is_doomed || !view.record) continue;
    const JobRequest& kept = view.record->job.request;
    if (!kept.snapshot.empty()) snapshots_in_use.insert(kept.snapshot);
    for (const DataChannel& channel : kept.channels) channels_in_use.insert(channel.version);
  }
  Freed freed;
  for (const auto& store : job_stores()) {
    for (const auto& id : list_folder(store)) {
      if (contains(request.job_ids, id)) freed.bytes += remove_tree(store + "/" + id);
    }
  }
  if (request.keeps_code_and_data) return freed;
  freed.bytes += remove_blobs_except(snapshots_in_use) + remove_channels_except(channels_in_use);
  return freed;
}

}  // namespace clusterctl

#include "agent/store/removal.hpp"

#include <algorithm>
#include <filesystem>

#include "agent/link/local_socket.hpp"
#include "agent/store/bundle_store.hpp"
#include "agent/store/channel_store.hpp"
#include "agent/store/code_store.hpp"
#include "agent/store/layout.hpp"
#include "agent/store/listing.hpp"
#include "agent/store/runtime_store.hpp"
#include "common/os/files.hpp"
#include "common/os/walk.hpp"
#include "common/text/error.hpp"

namespace clusterctl {

namespace fs = std::filesystem;

int64_t open_up(const std::string& folder) {
  int64_t bytes = 0;
  ::chmod(folder.c_str(), S_IRWXU);
  visit_folder(folder, [&](const std::string& name, const struct stat& info) {
    bytes += S_ISDIR(info.st_mode) ? open_up(folder + "/" + name) : info.st_size;
  });
  return bytes;
}

int64_t remove_tree(const std::string& folder) {
  const int64_t bytes = fs::is_symlink(folder) ? 0 : open_up(folder);
  std::error_code error;
  fs::remove_all(folder, error);
  // Another host of a shared home may be removing it too.
  if (error && error != std::errc::no_such_file_or_directory) {
    throw Error(format_text("cannot remove {}: {}", folder, error.message()),
                "correct its permissions");
  }
  return bytes;
}

Freed remove_jobs(const RemoveJobs& request) {
  std::set<std::string> snapshots_in_use;
  std::set<std::string> channels_in_use;
  std::set<std::string> bundles_in_use;
  bool may_use_runtimes = false;
  // A spare has no record, and a damaged one does not say what its job needs.
  std::set<std::string> unexplained = jobs_with_names();
  for (const RecordView& view : list_jobs({}).records) {
    const bool is_doomed = contains(request.job_ids, view.job_id);
    if (is_doomed && view.alive)
      throw Error(format_text("job {} runs here", view.job_id), "stop it first");
    if (is_doomed || !view.record) continue;
    if (view.alive) unexplained.erase(view.job_id);
    const JobRequest& kept = view.record->job.request;
    if (!kept.snapshot.empty()) snapshots_in_use.insert(kept.snapshot);
    for (const DataChannel& channel : kept.channels) channels_in_use.insert(channel.version);
    bundles_in_use.insert({kept.python_bundle, kept.model_bundle});
    // A record does not say which. Its writer may be another host of a shared home.
    may_use_runtimes |= kept.runs_trainer() &&
                        (view.alive || (!view.local && !has_ended(view.record->status.state)));
  }
  Freed freed;
  for (const auto& store : job_stores()) {
    for (const auto& id : list_folder(store)) {
      if (contains(request.job_ids, id)) {
        freed.bytes += remove_tree(store + "/" + id);
        remove_channel_views(id);
      } else if (const auto code = unpacked_snapshot(store + "/" + id); !code.empty()) {
        snapshots_in_use.insert(code);  // No request names that of an image.
      }
    }
  }
  const auto is_ours = [](const std::string& id) {
    return std::ranges::any_of(job_stores(),
                               [&](auto& store) { return is_folder(store + "/" + id); });
  };
  if (request.keeps_code_and_data || std::ranges::any_of(unexplained, is_ours)) return freed;
  freed.bytes += remove_blobs_except(snapshots_in_use) + remove_channels_except(channels_in_use) +
                 remove_bundles_except(bundles_in_use);
  if (!may_use_runtimes) freed.bytes += remove_runtimes_except(request.runtimes);
  return freed;
}

}  // namespace clusterctl

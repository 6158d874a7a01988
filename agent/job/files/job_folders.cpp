#include "agent/job/files/job_folders.hpp"

#include <algorithm>
#include <filesystem>

#include "agent/store/code_store.hpp"
#include "agent/store/layout.hpp"
#include "common/folders/log_folder.hpp"
#include "common/model/channel_requests.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

// The home may forbid programs, and the workdir then lies in another store than the rest.
std::string find_in_stores(const std::string& job_id, std::string (*place_in)(const std::string&)) {
  const Strings stores = job_stores();
  const auto place = [&](const std::string& store) { return place_in(store + "/" + job_id); };
  const auto found =
      std::ranges::find_if(stores, [&](const auto& store) { return is_folder(place(store)); });
  return place(found != stores.end() ? *found : make_store_folder("jobs"));
}

}  // namespace

JobFolders::JobFolders(const std::string& job_id, const JobRequest& request)
    : unsynced_(request.unsynced) {
  if (request.runs_trainer()) {
    const std::string named = log_folder_of({.request = request});
    const auto checkpoints_in = [](const std::string& logs) {
      return checkpoints_folder(logs).string();
    };
    paths_[std::string(checkpoints_name)] = named.empty()
                                                ? find_in_stores(job_id, checkpoints_in)
                                                : checkpoints_in(from_home(named, home_folder()));
    // The first copy has all that the others do.
    unsynced_ = {"lock-*", "*.part*", std::string(part_prefix) + "*", "*.copy-1", "*.copy-2"};
    return;
  }
  paths_[std::string(job_folder_name)] = find_in_stores(job_id, outputs_of);
  for (size_t i = 0; i < request.sync_folders.size(); ++i) {
    paths_[format_text("sync-{}", i)] = from_home(request.sync_folders[i], home_folder());
  }
  if (!request.image.empty()) paths_[std::string(home_name)] = find_in_stores(job_id, home_of);
  if (request.snapshot.empty() && request.image.empty()) return;
  const std::string& workdir = paths_[std::string(workdir_name)] =
      find_in_stores(job_id, workdir_of);
  code_ = unpacked_files(parent_folder(workdir));
  std::ranges::sort(code_, {}, &SnapshotFile::name);
}

void JobFolders::keep_only(const Strings& names) {
  std::erase_if(paths_, [&](const auto& folder) { return !contains(names, folder.first); });
}

std::string JobFolders::folder_of(std::string_view name) const {
  for (const auto& [folder, path] : paths_) {
    if (name == folder || is_below(name, folder)) return folder;
  }
  return {};
}

std::string JobFolders::path_of(const std::string& name) const {
  const std::string folder = folder_of(name);
  return paths_.at(folder) + name.substr(folder.size());
}

bool JobFolders::is_never_a_result(std::string_view name) {
  const std::string_view last = name.substr(name.rfind('/') + 1);
  return last.starts_with(".clusterctl") || last.starts_with(".nfs0") || last == "__pycache__";
}

bool JobFolders::is_left_out(std::string_view name) const {
  // SageMaker's way to state a cause, which must not outlast its attempt.
  if (is_never_a_result(name) || name == "files/output/failure") return true;
  if (unsynced_.empty() || !contains(name, "/")) return false;
  const std::string_view inner = name.substr(name.find('/') + 1);
  return std::ranges::any_of(unsynced_,
                             [&](const auto& glob) { return matches_path(glob, inner); });
}

bool JobFolders::is_code(const std::string& name, const struct stat& info) const {
  // The links to what the container's own home holds.
  if (S_ISLNK(info.st_mode) && parent_folder(name) == home_name) {
    std::error_code vanished;
    const auto target = std::filesystem::read_symlink(path_of(name), vanished);
    return target.is_absolute() && target.filename() == name.substr(home_name.size() + 1);
  }
  if (!is_below(name, workdir_name)) return false;
  const auto found = std::ranges::equal_range(code_, name.substr(workdir_name.size() + 1), {},
                                              &SnapshotFile::name);
  return !found.empty() && is_as_shipped(found.front(), path_of(name), info);
}

}  // namespace clusterctl

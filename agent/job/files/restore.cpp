#include "agent/job/files/restore.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "common/os/portable.hpp"

namespace clusterctl {
namespace {

std::optional<struct stat> status_of(const std::string& path) {
  struct stat info{};
  return ::lstat(path.c_str(), &info) == 0 ? std::optional(info) : std::nullopt;
}

KnownFile as_known(const FileVersion& file, const std::string& path) {
  const auto info = status_of(path);
  if (!info) throw_errno("cannot look at " + path);
  return {file.hash, file.bytes, stamp_of(*info), static_cast<int>(info->st_mode),
          false,     false,      file.is_log};
}

bool has_same_content(const std::string& path, const FileVersion& file) {
  return !file.is_link() && examine_file(path).bytes == file.bytes &&
         hash_of_file(path) == file.hash;
}

// The job may have made a folder read-only.
void make_parent_writable(const std::string& path) {
  const std::string folder = parent_folder(path);
  const auto info = status_of(folder);
  if (info && (info->st_mode & S_IWUSR) == 0) ::chmod(folder.c_str(), info->st_mode | S_IWUSR);
}

void set_aside(const std::string& path, std::string target) {
  namespace fs = std::filesystem;
  if (!status_of(path)) return;
  make_parent_writable(path);
  // An attempt may be prepared twice.
  while (status_of(target)) target += "~";
  std::error_code error;
  fs::create_directories(parent_folder(target), error);
  if (!error) fs::rename(path, target, error);
  if (error == std::errc::cross_device_link) {
    fs::copy(path, target, fs::copy_options::copy_symlinks, error);
    if (!error) sync_files({target});
    if (!error) fs::remove(path, error);
  }
  if (!error) return;
  throw Error(format_text("cannot set {} aside: {}", path, error.message()),
              "free some space there, or correct its permissions");
}

class RestorePlanner {
public:
  RestorePlanner(const Tracker& tracker, FileVersions wanted, const RestoreFiles& request)
      : tracker_(tracker),
        wanted_(std::move(wanted)),
        request_(request),
        is_settled_(wanted_.size()) {}

  RestorePlan plan(bool is_abandoned) {
    for (const FileVersion& file : wanted_) hashes_.push_back(file.hash);
    std::ranges::sort(hashes_);
    for (const auto& [name, file] : tracker_.touched()) add_touched(name, file);
    for (const auto& [name, file] : tracker_.known()) {
      if (!tracker_.touched().contains(name)) add_known(name, file, is_abandoned);
    }
    for (size_t i = 0; i < wanted_.size(); ++i) {
      if (!is_settled_[i]) plan_.to_copy.push_back(wanted_[i]);
    }
    add_folders();
    return std::move(plan_);
  }

private:
  const FileVersion* find(const std::string& name) const {
    const auto found = std::ranges::equal_range(wanted_, name, {}, &FileVersion::name);
    return found.empty() ? nullptr : &found.front();
  }

  void settle(const FileVersion* file) {
    if (file != nullptr) is_settled_[file - wanted_.data()] = true;
  }

  bool is_only_filled(const std::string& name) const {
    return contains(request_.only_filled, tracker_.folders().folder_of(name));
  }

  void add_touched(const std::string& name, const TouchedFile& file) {
    if (!status_of(tracker_.folders().path_of(name))) return;
    const FileVersion* wanted = find(name);
    settle(wanted);
    if (is_only_filled(name) || (file.is_log && request_.keeps_logs)) {
      plan_.keeps_touched = true;
      // Its stamp stays unknown, so it is captured again.
      if (wanted != nullptr) plan_.known[name] = {.hash = wanted->hash, .is_log = wanted->is_log};
    } else if (wanted != nullptr) {
      plan_.to_compare.push_back(*wanted);
    } else {
      plan_.to_set_aside.push_back(name);
    }
  }

  void add_known(const std::string& name, const KnownFile& file, bool is_abandoned) {
    const FileVersion* wanted = find(name);
    // Another host may have renamed its folder.
    const bool is_only_here = file.is_own && !std::ranges::binary_search(hashes_, file.hash);
    if (wanted == nullptr ? file.is_code : wanted->hash == file.hash) {
      plan_.known[name] = file;
      settle(wanted);
    } else if (is_only_filled(name)) {
      plan_.keeps_touched = true;
      settle(wanted);
    } else if (!file.is_code && (is_abandoned || (wanted == nullptr && is_only_here))) {
      plan_.to_set_aside.push_back(name);
    } else if (wanted == nullptr) {
      plan_.to_remove.push_back(name);
    }
  }

  // A script would take an empty checkpoint-20/ for its newest checkpoint.
  void add_folders() {
    std::set<std::string> emptied;
    for (const Strings* names : {&plan_.to_set_aside, &plan_.to_remove}) {
      for (const auto& name : *names) emptied.insert(parent_folder(name));
    }
    for (const std::string& folder : tracker_.subfolders()) {
      const auto inner = emptied.lower_bound(folder + "/");
      const bool is_emptied =
          emptied.contains(folder) || (inner != emptied.end() && is_below(*inner, folder));
      // Ranks have these, or containers do as mounts.
      const bool is_ours = tracker_.folders().paths().contains(folder) ||
                           contains(Strings{"files/model", "files/output", "files/output/data",
                                            "files/output/intermediate", "files/checkpoints"},
                                    folder);
      if (!is_ours && !is_only_filled(folder) &&
          (is_emptied || contains(pattern_of(folder), "#"))) {
        plan_.folders.push_back(folder);
      }
    }
    std::ranges::reverse(plan_.folders);
  }

  const Tracker& tracker_;
  FileVersions wanted_;
  const RestoreFiles& request_;
  std::vector<bool> is_settled_;
  std::vector<ContentHash> hashes_;  // Of those.
  RestorePlan plan_;
};

}  // namespace

bool RestorePlan::changes_nothing() const {
  return to_set_aside.empty() && to_remove.empty() && to_copy.empty() && to_compare.empty() &&
         !keeps_touched;
}

RestorePlan plan_restore(const Tracker& tracker, FileVersions wanted, const RestoreFiles& request,
                         bool is_abandoned) {
  const JobFolders& folders = tracker.folders();
  std::erase_if(wanted, [&](const FileVersion& file) {
    return folders.folder_of(file.name).empty() || folders.is_left_out(file.name);
  });
  return RestorePlanner(tracker, std::move(wanted), request).plan(is_abandoned);
}

void apply_restore(RestorePlan& plan, const JobFolders& folders, const ContentStore& store,
                   const std::string& set_aside_folder) {
  for (FileVersion& file : plan.to_compare) {
    const std::string path = folders.path_of(file.name);
    if (has_same_content(path, file)) {
      plan.known[file.name] = as_known(file, path);
    } else {
      plan.to_set_aside.push_back(file.name);
      plan.to_copy.push_back(file);
    }
  }
  for (const auto& name : plan.to_set_aside) {
    set_aside(folders.path_of(name), set_aside_folder + "/" + name);
  }
  for (const auto& name : plan.to_remove) {
    make_parent_writable(folders.path_of(name));
    ::unlink(folders.path_of(name).c_str());
  }
  for (const auto& name : plan.folders) ::rmdir(folders.path_of(name).c_str());

  Strings copied;
  for (const FileVersion& file : plan.to_copy) {
    const std::string folder = folders.folder_of(file.name);
    const std::string& path = copied.emplace_back(folders.path_of(file.name));
    make_parents(folders.paths().at(folder), file.name.substr(folder.size() + 1));
    make_parent_writable(path);
    ::rmdir(path.c_str());
    store.copy_out(file, path);
    plan.known[file.name] = as_known(file, path);
  }
  sync_files(copied);
}

}  // namespace clusterctl

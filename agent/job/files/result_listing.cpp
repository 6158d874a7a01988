#include "agent/job/files/result_listing.hpp"

#include <unordered_map>

#include "agent/job/files/tracker.hpp"
#include "agent/store/generation_store.hpp"
#include "agent/store/layout.hpp"
#include "common/os/portable.hpp"
#include "common/os/walk.hpp"

namespace clusterctl {
namespace {

class ResultLister {
public:
  ResultLister(const JobFolders& folders, std::string_view index) : folders_(folders) {
    visit_records(index, 2, [this](FileVersion file, std::span<const int64_t> more) {
      index_[std::move(file.name)] = {file.hash, more[0], static_cast<FileState>(more[1]),
                                      file.is_log, file.bytes};
    });
  }

  void add_folder(const std::string& name, const std::string& path) {
    const bool is_read = visit_folder(path, [&](const std::string& entry, const struct stat& info) {
      if (JobFolders::is_never_a_result(entry)) return;
      if (S_ISDIR(info.st_mode)) {
        add_folder(name + "/" + entry, path + "/" + entry);
      } else if (S_ISREG(info.st_mode) || S_ISLNK(info.st_mode)) {
        add_file(name + "/" + entry, path + "/" + entry, info);
      }
    });
    if (!is_read && errno != ENOENT) {
      append_record(text, {.name = name + "/"}, {0, static_cast<int64_t>(FileState::unreadable)});
    }
  }

  std::string text;

private:
  struct Indexed {
    ContentHash hash{};
    int64_t stamp = 0;
    FileState state = FileState::newer;
    bool is_log = false;
    int64_t bytes = 0;
  };

  // A new hard link, as packing the archives makes, changes a file's stamp and nothing else.
  static bool is_as_indexed(const Indexed& indexed, const std::string& path,
                            const struct stat& info) {
    if (indexed.stamp == stamp_of(info)) return true;
    return indexed.state != FileState::newer && indexed.bytes == info.st_size &&
           hash_of_file(path) == indexed.hash;
  }

  void add_file(std::string name, const std::string& path, const struct stat& info) {
    const auto found = index_.find(name);
    Indexed indexed = found != index_.end() ? found->second : Indexed();
    if (!is_as_indexed(indexed, path, info)) {
      if (folders_.is_code(name, info)) return;
      indexed.hash = {};
      indexed.state = folders_.is_left_out(name) ? FileState::unsynced : FileState::newer;
    }
    const bool is_log = indexed.is_log || has_log_name(name);
    append_record(text,
                  {.name = std::move(name),
                   .hash = indexed.hash,
                   .bytes = info.st_size,
                   .modified_us = modified_us_of(info),
                   .mode = static_cast<int>(info.st_mode),
                   .is_log = is_log},
                  {stamp_of(info), static_cast<int64_t>(indexed.state)});
  }

  const JobFolders& folders_;
  std::unordered_map<std::string, Indexed> index_;
};

}  // namespace

WithText<ResultFolders> list_results(const ListResults& request) {
  const GenerationStore store = GenerationStore::of_job(request.job_id);
  const std::string job_folder = parent_folder(store.folder());
  JobFolders folders(request.job_id, request.request);
  // A --sync folder is the job's only where it has run.
  if (attempts_in(job_folder).empty()) {
    folders.keep_only(
        {std::string(job_folder_name), std::string(workdir_name), std::string(home_name)});
  }
  ResultFolders places{folders.paths()};
  places.paths[std::string(set_aside_name)] = set_aside_folder(job_folder);
  ResultLister lister(folders, store.read_index().value_or(""));
  for (const auto& [name, path] : places.paths) lister.add_folder(name, path);
  return {std::move(places), std::move(lister.text)};
}

}  // namespace clusterctl

#include "common/generations/mirror.hpp"

#include <unistd.h>

#include <algorithm>

#include "common/async/thread.hpp"
#include "common/generations/result_names.hpp"
#include "common/text/printable.hpp"
#include "common/tools/s3.hpp"
#include "common/wire/codec.hpp"

namespace clusterctl {
namespace {

const std::string manifests_name = "generations/manifests";

std::optional<Generation> read_generation(const std::string& path) {
  const auto text = read_file(path, SIZE_MAX);
  return text ? std::optional(decode_manifest(*text)) : std::nullopt;
}

MirrorState read_state(const std::string& folder) {
  return {read_generation(folder + "/newest"), read_generation(folder + "/mirrored"),
          read_file(folder + "/job.json")};
}

Generation under_own_names(Generation generation, const MirroredJob& job) {
  // The archives have these, but only one of several that have the same name.
  std::map<std::string, std::set<ContentHash>> archived;
  for (const FileVersion& file : generation.files) {
    if (is_below(file.name, "files/model") || is_below(file.name, "files/output/data"))
      archived[file.name].insert(file.hash);
  }
  std::erase_if(generation.files, [&](const FileVersion& file) {
    return archived.contains(file.name) && archived[file.name].size() == 1;
  });
  FileVersions& files = generation.files = name_results(std::move(generation.files), job.hosts);
  for (FileVersion& file : files) {
    if (is_below(file.name, checkpoints_name)) file.name.erase(0, job_folder_name.size() + 1);
  }
  return generation;
}

FileVersions as_content(const std::optional<Generation>& generation) {
  if (!generation) return {};
  FileVersions files = generation->files;
  for (FileVersion& file : files) {
    file.name = format_text("{}/{}", mirror_content, hex_of(file.hash));
    file.mode = S_IFREG | AtomicFile::for_owner;
  }
  std::ranges::sort(files, {}, &FileVersion::name);
  files.erase(std::ranges::unique(files, {}, &FileVersion::name).begin(), files.end());
  return files;
}

FileVersions not_among(FileVersions files, const FileVersions& others) {
  std::set<std::pair<std::string_view, ContentHash>> known;
  for (const FileVersion& other : others) known.emplace(other.name, other.hash);
  std::erase_if(files,
                [&](const FileVersion& file) { return known.contains({file.name, file.hash}); });
  return files;
}

Strings names_gone(const FileVersions& before, const FileVersions& now) {
  std::set<std::string_view> kept;
  for (const FileVersion& file : now) kept.insert(file.name);
  Strings names;
  for (const FileVersion& file : before) {
    if (!kept.contains(file.name)) names.push_back(file.name);
  }
  return names;
}

// Hard links cost no room. In a folder that the user keeps, no two of their files may share one.
Strings lay_out(const ContentStore& store, const FileVersions& files, const std::string& top,
                bool is_temporary) {
  Strings paths;
  for (const FileVersion& file : files) {
    if (!is_inner_path(file.name)) throw Error("a file's name leads out of its folder");
    const std::string content = store.path_of(file.hash);
    const std::string& path = paths.emplace_back(top + "/" + file.name);
    if (path == content) continue;
    make_parents(top, file.name);
    struct stat info{};
    const bool may_link = !file.is_link() && ::stat(content.c_str(), &info) == 0 &&
                          (is_temporary || info.st_nlink == 1);
    const std::string draft = store.folder() + "/linked-" + std::to_string(::getpid());
    if (!may_link || ::link(content.c_str(), draft.c_str()) != 0 ||
        ::rename(draft.c_str(), path.c_str()) != 0) {
      ::unlink(draft.c_str());
      store.copy_out(file, path);
    } else if (!is_temporary) {
      ::chmod(path.c_str(), (static_cast<mode_t>(file.mode) & 0777U) | S_IRUSR);
    }
  }
  return paths;
}

}  // namespace

Mirror::Mirror(std::string place, Variables aws_settings, Strings scratch)
    : place_(std::move(place)),
      aws_settings_(std::move(aws_settings)),
      scratch_(std::move(scratch)) {}

Task<MirrorState> Mirror::read() const {
  const std::string folder = place_ + "/" + manifests_name;
  if (!is_s3(place_)) co_return read_state(folder);
  const TemporaryFolder copy(scratch_);
  co_await copy_objects(find_aws(aws_settings_), folder, copy.path());
  co_return read_state(copy.path());
}

Task<> Mirror::write_record(std::string record) const {
  return write("job.json", std::move(record));
}

Task<> Mirror::publish(MirroredJob job, Generation generation, bool is_last,
                       Uploader upload) const {
  const MirrorState before = co_await read();
  for (const auto* stored : {&before.newest, &before.mirrored}) {
    if (!*stored || !generation.info.is_older_than((*stored)->info)) continue;
    throw Error(format_text("{} has newer files, of attempt {}", place_, (*stored)->info.attempt));
  }
  Generation plain = under_own_names(generation, job);
  const bool fits =
      std::erase_if(plain.files, [this](const auto& file) { return !can_hold(file); }) == 0;
  plain.info.files = std::ssize(plain.files);

  FileVersions content;
  const FileVersions old_content = as_content(before.newest);
  const bool keeps_content = !is_last || !fits;
  if (keeps_content) {
    content = as_content(generation);
    co_await upload(not_among(content, old_content));
    co_await write("newest", encode_manifest(generation));
  }

  const FileVersions old_plain = before.mirrored ? before.mirrored->files : FileVersions();
  Strings gone = names_gone(old_plain, plain.files);
  // A program's own checkpoints stay for good.
  std::erase_if(gone, [&](const std::string& name) {
    return !job.runs_trainer && is_below(name, "checkpoints");
  });
  // A folder's files go first, since a new file or folder may need their names.
  if (!is_s3(place_) && keeps_content) co_await remove(std::exchange(gone, {}));
  co_await upload(not_among(plain.files, old_plain));
  co_await write("mirrored", encode_manifest(plain));

  if (!keeps_content && before.newest) gone.push_back(manifests_name + "/newest");
  for (auto& name : names_gone(old_content, content)) gone.push_back(std::move(name));
  co_await remove(std::move(gone));
}

Task<> Mirror::put(ContentStore store, FileVersions files) const {
  if (files.empty()) co_return;
  const bool is_folder = !is_s3(place_);
  std::optional<TemporaryFolder> batch;
  if (!is_folder) batch.emplace(Strings{parent_folder(store.folder())});
  const std::string top = is_folder ? place_ : batch->path();
  const std::function<void()> work = [store, files, top, is_folder] {
    const Strings paths = lay_out(store, files, top, !is_folder);
    if (is_folder) sync_files(paths);
  };
  co_await on_a_thread(work);
  if (!is_folder) co_await copy_objects(find_aws(aws_settings_), top, place_);
}

Task<> Mirror::write(std::string name, std::string text) const {
  name = manifests_name + "/" + name;
  const std::string path = place_ + "/" + name;
  if (!is_s3(place_)) {
    make_parents(place_, name);
    replace_file(path, text, AtomicFile::by_umask);
    sync_files({path});
    co_return;
  }
  const TemporaryFolder draft(scratch_);
  replace_file(draft.path() + "/manifest", text);
  co_await copy_object(find_aws(aws_settings_), draft.path() + "/manifest", path);
}

Task<> Mirror::remove(Strings names) const {
  if (is_s3(place_)) {
    try {
      co_await remove_objects(find_aws(aws_settings_), place_, std::move(names));
    } catch (const Error&) {
      co_return;  // Credentials may well lack the right to delete, and then old files only stay.
    }
    co_return;
  }
  for (std::string name : names) {
    const std::string folder = parent_folder(place_ + "/" + name);
    if (real_path(folder) != parent_folder(real_path(place_) + "/" + name)) continue;
    ::unlink((place_ + "/" + name).c_str());
    do {
      name = parent_folder(name);
    } while (!name.empty() && ::rmdir((place_ + "/" + name).c_str()) == 0);
  }
}

bool Mirror::can_hold(const FileVersion& file) const {
  return !is_s3(place_) || (!file.is_link() && is_utf8(file.name));
}

}  // namespace clusterctl

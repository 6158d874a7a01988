#include "agent/container/image_folder.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "agent/container/container.hpp"
#include "agent/store/code_store.hpp"
#include "agent/store/layout.hpp"
#include "common/async/thread.hpp"
#include "common/digest/digest.hpp"
#include "common/os/self.hpp"
#include "common/os/walk.hpp"
#include "common/text/printable.hpp"
#include "common/wire/codec.hpp"

namespace clusterctl {

namespace {

constexpr const char* blobs_inside = "/.clusterctl-blobs";
// Of each entry at the top. Code is below these, and a virtual environment or a model above.
constexpr int64_t max_copied_bytes = int64_t{64} << 20;
constexpr size_t max_copied_files = 5000;

bool is_within(const std::string& path, const std::string& folder) {
  return (path + "/").starts_with(folder + "/");
}

class FolderCopier {
public:
  explicit FolderCopier(std::string top) : top_(std::move(top)) {}

  void add(const std::string& name, bool may_copy) {
    part_ = {};
    bytes_ = 0;
    if (!may_copy || !list(name)) {
      copy.is_whole = false;
      part_ = {.snapshot = {.files = {{.name = name, .link = path_of(name)}}}};
    }
    for (SnapshotFile& file : part_.snapshot.files) {
      if (file.link.empty()) file.blob = store(path_of(file.name));
      copy.snapshot.files.push_back(std::move(file));
    }
    std::ranges::move(part_.empty_folders, std::back_inserter(copy.empty_folders));
  }

  FolderCopy copy;

private:
  std::string path_of(const std::string& name) const { return top_ + "/" + name; }

  // False if it is too large, or cannot be read.
  bool list(const std::string& name) {
    const std::string path = path_of(name);
    struct stat info{};
    if (::lstat(path.c_str(), &info) != 0 || !is_utf8(name)) return false;
    if (S_ISLNK(info.st_mode)) {
      part_.snapshot.files.push_back({.name = name, .link = std::filesystem::read_symlink(path)});
      return true;
    }
    if (::access(path.c_str(), R_OK) != 0) return false;
    if (S_ISDIR(info.st_mode)) {
      const Strings inner = list_folder(path);
      if (inner.empty()) part_.empty_folders.push_back(name);
      return std::ranges::all_of(inner, [&](const auto& one) { return list(name + "/" + one); });
    }
    part_.snapshot.files.push_back({.name = name, .executable = (info.st_mode & S_IXUSR) != 0});
    bytes_ += info.st_size;
    return S_ISREG(info.st_mode) && bytes_ <= max_copied_bytes &&
           part_.snapshot.files.size() <= max_copied_files;
  }

  static Blob store(const std::string& path) {
    const auto content = read_file(path);
    if (!content) throw_errno("cannot read " + path);
    Blob blob{to_hex(sha256(*content)), std::ssize(*content)};
    const std::string target = format_text("{}/{}", blobs_inside, blob.sha256);
    AtomicFile draft(target, AtomicFile::for_owner);
    draft.append(*content);
    draft.commit_unsynced(target);
    return blob;
  }

  std::string top_;
  FolderCopy part_;
  int64_t bytes_ = 0;
};

}  // namespace

void print_folder_copy(const std::string& folder, const Strings& mounted) {
  const bool is_root = folder == "/";
  FolderCopier copier(is_root ? "" : folder);
  for (const auto& name : list_folder(folder)) {
    if (name.starts_with(".clusterctl")) continue;
    const std::string path = (is_root ? "/" : folder + "/") + name;
    const bool has_mount =
        std::ranges::any_of(mounted, [&](const auto& one) { return is_within(one, path); });
    // The root's folders are the system itself.
    copier.add(name, !has_mount && !(is_root && is_folder(path)));
  }
  write_all(STDOUT_FILENO, Codec<FolderCopy>::encode(copier.copy));
}

Task<std::string> copy_image_folder(std::string job_id, std::string folder, Engine engine,
                                    ContainerRequest& container_request) {
  Strings role = {std::string(copying_role), folder};
  for (const Mount& mount : container_request.mounts) {
    role.push_back(from_home(mount.target, home_folder()));
    if (is_within(folder, role.back())) co_return folder;  // It is the host's already.
  }
  const TemporaryFolder blobs({make_store_folder("code")});
  ContainerRequest copying{container_request.image, container_request.mounts};
  copying.mounts.push_back({blobs.path(), blobs_inside});
  Container container(std::move(engine), copying, "copy", std::move(role));
  const std::string printed = co_await container.run(container_start);
  const auto copy = Codec<FolderCopy>::decode(printed);
  const std::function<std::string()> unpack_copy = [copy, job_id, from = blobs.path()] {
    std::string workdir = unpack_snapshot(job_id, adopt_blobs(from, copy.snapshot));
    for (const auto& name : copy.empty_folders) {
      if (is_inner_path(name)) make_parents(workdir, name + "/.");
    }
    return workdir;
  };
  std::string workdir = co_await on_a_thread(unpack_copy);
  // The agent's own mounts are in the home.
  if (copy.is_whole && folder != "/" && !is_within(home_folder(), folder)) {
    container_request.mounts.push_back({workdir, folder});
    co_return folder;
  }
  co_return workdir;
}

}  // namespace clusterctl

#include "common/generations/content_store.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "common/os/portable.hpp"
#include "common/text/error.hpp"

namespace clusterctl {

ContentHash read_hashing(const Fd& file, const ByteSink& sink, int64_t max_bytes) {
  // Small enough to stay in the processor's cache between the read, the hash and the write.
  constexpr int64_t piece_bytes = int64_t{256} << 10;
  const auto piece = std::make_unique_for_overwrite<char[]>(piece_bytes);
  ContentHasher hasher;
  for (int64_t offset = 0; offset < max_bytes;) {
    const ssize_t got = uninterrupted([&] {
      return ::pread(file.get(), piece.get(), std::min(piece_bytes, max_bytes - offset), offset);
    });
    if (got < 0) throw_errno("cannot read a file of the job");
    if (got == 0) break;
    const std::string_view bytes(piece.get(), got);
    hasher.add(bytes);
    if (sink) sink(bytes);
    offset += got;
  }
  return hasher.result();
}

std::optional<ContentHash> hash_of_file(const std::string& path) {
  const Fd file = open_without_waiting(path);
  if (!file || examine_file(path).bytes < 0) return std::nullopt;
  return read_hashing(file, {});
}

int64_t total_bytes(const FileVersions& files) {
  int64_t bytes = 0;
  for (const FileVersion& file : files) bytes += file.bytes;
  return bytes;
}

bool ContentStore::has(const FileVersion& file) const {
  return examine_file(path_of(file.hash)).bytes == file.bytes;
}

FileVersions ContentStore::lacking(FileVersions files) const {
  std::set<ContentHash> listed;
  std::erase_if(files, [&](const FileVersion& file) {
    return has(file) || !listed.insert(file.hash).second;
  });
  return files;
}

void ContentStore::require_room(int64_t bytes) const {
  const int64_t free = free_bytes(folder_);
  if (bytes <= free / 2) return;
  throw Error(format_text("{} has {} free, and {} of the job's files need twice their size",
                          folder_, size_text(free), size_text(bytes)),
              "free some space there, or leave large files out with --no-sync");
}

std::unique_ptr<AtomicFile> ContentStore::make_draft() const {
  make_private_folders(folder_);
  return std::make_unique<AtomicFile>(folder_ + "/", AtomicFile::for_owner);
}

void ContentStore::read(const FileVersion& file, const ByteSink& sink) const {
  const std::string path = path_of(file.hash);
  const Fd content(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!content) throw_errno("cannot read the stored copy of " + file.name);
  if (read_hashing(content, sink) == file.hash) return;
  ::unlink(path.c_str());
  throw Error(format_text("the stored copy of {} is damaged", file.name), "check that host's disk");
}

void ContentStore::copy_out(const FileVersion& file, const std::string& path) const {
  if (file.is_link()) {
    std::string target;
    read(file, [&](std::string_view bytes) {
      if (target.size() < PATH_MAX) target += bytes;
    });
    replace_link(path, target);
    return;
  }
  AtomicFile draft(path, AtomicFile::for_owner);
  read(file, [&](std::string_view bytes) { draft.append(bytes); });
  draft.set_attributes(file.mode, file.modified_us);
  draft.commit_unsynced(path);
}

void ContentStore::keep_only(const std::set<ContentHash>& hashes) const {
  const Strings names = list_folder(folder_);
  std::vector<bool> is_kept(names.size());
  for (const ContentHash& hash : hashes) {
    const auto found = std::ranges::equal_range(names, hex_of(hash));
    if (!found.empty()) is_kept[found.begin() - names.begin()] = true;
  }
  for (size_t i = 0; i < names.size(); ++i) {
    if (!is_kept[i]) ::unlink((folder_ + "/" + names[i]).c_str());
  }
}

}  // namespace clusterctl

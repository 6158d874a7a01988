#include "common/os/atomic_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <random>

#include "common/os/portable.hpp"

namespace clusterctl {

namespace {

// Not made from the file's own name, which may be as long as a name can be.
std::string draft_beside(const std::string& path) {
  std::random_device random;
  return path.substr(0, path.rfind('/') + 1).append(part_prefix) +
         std::to_string(uint64_t{random()} << 32U | random());
}

}  // namespace

AtomicFile::AtomicFile(const std::string& path, int mode)
    : path_(path),
      draft_(draft_beside(path)),
      file_(::open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)) {
  if (!file_) fail();
}

AtomicFile::~AtomicFile() {
  if (file_) ::unlink(draft_.c_str());
}

void AtomicFile::append(std::string_view bytes) {
  constexpr int64_t window = int64_t{8} << 20;
  if (!write_all(file_.get(), bytes)) fail();
  const int64_t started = bytes_ / window * window;
  bytes_ += std::ssize(bytes);
  if (bytes_ >= started + window)
    start_writeback(file_, started, bytes_ / window * window - started);
}

void AtomicFile::overwrite(int64_t offset, std::string_view bytes) {
  if (::pwrite(file_.get(), bytes.data(), bytes.size(), offset) != std::ssize(bytes)) fail();
}

void AtomicFile::set_attributes(int mode, int64_t modified_us) {
  const timespec time{modified_us / 1'000'000, modified_us % 1'000'000 * 1000};
  const timespec times[] = {time, time};
  ::fchmod(file_.get(), static_cast<mode_t>(mode) & 0777U);
  ::futimens(file_.get(), times);
}

void AtomicFile::commit() {
  if (::fsync(file_.get()) != 0) fail();
  commit_unsynced(path_);
}

void AtomicFile::commit_unsynced(const std::string& path) {
  path_ = path;
  // Closing is when NFS tells of a full disk.
  if (::close(::dup(file_.get())) != 0 || ::rename(draft_.c_str(), path_.c_str()) != 0) fail();
  file_ = Fd();
}

void AtomicFile::fail() const {
  throw_errno("cannot write " + path_,
              "make sure that its folder exists, is writable and has free space");
}

void replace_link(const std::string& path, const std::string& target) {
  const std::string draft = draft_beside(path);
  if (::symlink(target.c_str(), draft.c_str()) == 0 && ::rename(draft.c_str(), path.c_str()) == 0) {
    return;
  }
  const int failure = errno;
  ::unlink(draft.c_str());
  errno = failure;
  throw_errno("cannot make the link " + path);
}

void replace_file(const std::string& path, std::string_view content, int mode) {
  AtomicFile file(path, mode);
  file.append(content);
  file.commit();
}

}  // namespace clusterctl

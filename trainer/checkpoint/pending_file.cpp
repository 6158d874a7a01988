#include "trainer/checkpoint/pending_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>

namespace clusterctl::trainer {

namespace fs = std::filesystem;

PendingFile::PendingFile(const fs::path& path)
    : path_(path), draft_(path.string() + ".part" + std::to_string(::getpid())) {
  std::error_code ignored;
  const auto existing = fs::status(path, ignored);
  if (fs::exists(existing) && !fs::is_regular_file(existing)) {
    throw failure("it is not a regular file");
  }
  fd_ = ::open(draft_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (fd_ < 0) throw failure(std::strerror(errno));
}

PendingFile::~PendingFile() {
  ::close(fd_);
  ::unlink(draft_.c_str());
}

void PendingFile::append(std::string_view bytes) {
  overwrite(size_, bytes);
  size_ += bytes.size();
}

void PendingFile::overwrite(std::size_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written =
        TEMP_FAILURE_RETRY(::pwrite(fd_, bytes.data(), bytes.size(), static_cast<off_t>(offset)));
    if (written < 0) throw failure(std::strerror(errno));
    bytes.remove_prefix(written);
    offset += written;
  }
}

void PendingFile::commit() {
  if (::fsync(fd_) != 0 || std::rename(draft_.c_str(), path_.c_str()) != 0) {
    throw failure(std::strerror(errno));
  }
}

Error PendingFile::failure(const std::string& reason) const {
  return Error("cannot write " + path_.string() + ": " + reason,
               "use a folder that exists on this host, is yours and has room");
}

void write_whole_file(const fs::path& path, std::string_view content) {
  PendingFile file(path);
  file.append(content);
  file.commit();
}

std::string read_whole_file(const fs::path& path) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  std::string content(error ? 0 : size, '\0');
  if (error || !std::ifstream(path, std::ios::binary).read(content.data(), std::ssize(content))) {
    throw Error(error ? error.message() : std::strerror(errno),
                "name a file that you can read on the job's first host");
  }
  return content;
}

void sync_folder(const fs::path& folder) {
  const int fd = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (fd < 0) return;
  ::fsync(fd);
  ::close(fd);
}

}  // namespace clusterctl::trainer

#include "trainer/checkpoint/whole_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>

namespace clusterctl::trainer {

namespace fs = std::filesystem;

AtomicFile start_file(const fs::path& path) {
  std::error_code ignored;
  const auto existing = fs::status(path, ignored);
  if (fs::exists(existing) && !fs::is_regular_file(existing)) {
    throw Error("cannot write " + path.string() + ": it is not a regular file", "name a file");
  }
  return {path, AtomicFile::by_umask};
}

void write_whole_file(const fs::path& path, std::string_view content) {
  AtomicFile file = start_file(path);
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

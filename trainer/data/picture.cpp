#include "trainer/data/picture.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace clusterctl::trainer {
namespace {

constexpr off_t largest_file_mib = 256;
constexpr std::int64_t max_megapixels = 200;

struct OpenFile {
  int fd;
  ~OpenFile() {
    if (fd >= 0) ::close(fd);
  }
};

// The result lasts until this thread's next call.
std::string_view read_whole(const std::string& path) {
  thread_local std::string buffer;
  // Without O_NONBLOCK, opening a FIFO would wait for a writer.
  const OpenFile file{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  struct stat info{};
  if (file.fd < 0 || ::fstat(file.fd, &info) != 0) throw BadImage(std::strerror(errno));
  if (!S_ISREG(info.st_mode)) throw BadImage("it is not a regular file");
  if (info.st_size > largest_file_mib << 20) {
    throw BadImage("it is larger than " + std::to_string(largest_file_mib) + " MiB");
  }
  const auto size = static_cast<std::size_t>(info.st_size);
  if (buffer.size() < size) buffer.resize(size);
  std::size_t done = 0;
  while (done < size) {
    const ssize_t got = TEMP_FAILURE_RETRY(::read(file.fd, &buffer[done], size - done));
    if (got < 0) throw BadImage(std::strerror(errno));
    if (got == 0) break;
    done += got;
  }
  return {buffer.data(), done};
}

}  // namespace

void Picture::reshape(Size wanted) {
  size = wanted;
  const std::size_t bytes = std::size_t{colours} * size.width * size.height;
  if (pixels.size() < bytes) pixels.resize(bytes);
}

void read_picture(const std::string& path, const Cutout& cutout, Picture& picture) {
  const std::string_view file = read_whole(path);
  const auto box_in = [&](Size whole) {
    if (std::int64_t{whole.width} * whole.height > max_megapixels * 1'000'000) {
      throw BadImage("it has more than " + std::to_string(max_megapixels) + " megapixels");
    }
    return cutout.box_in(whole);
  };
  const Cutout bounded{box_in, cutout.min_side};
  if (file.starts_with("\xFF\xD8")) {
    decode_jpeg(file, bounded, picture);
  } else if (file.starts_with("\x89PNG")) {
    decode_png(file, bounded, picture);
  } else {
    throw BadImage(file.empty() ? "it is empty" : "it is neither JPEG nor PNG");
  }
}

}  // namespace clusterctl::trainer

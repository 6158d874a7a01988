#include "trainer/checkpoint/safetensors.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <sstream>

#include "trainer/collective/failure.hpp"

namespace clusterctl::trainer {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

// A file that takes the name `path` when it is committed, and otherwise disappears.
class PendingFile {
public:
  explicit PendingFile(const std::filesystem::path& path)
      : path_(path), temporary_(path.string() + ".part" + std::to_string(getpid())) {
    std::error_code ignored;
    const auto existing = std::filesystem::status(path, ignored);
    if (std::filesystem::exists(existing) && !std::filesystem::is_regular_file(existing)) {
      throw failure("it is not a regular file");
    }
    file_ = std::fopen(temporary_.c_str(), "wb");
    if (file_ == nullptr) throw failure(std::strerror(errno));
  }
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;

  ~PendingFile() {
    std::fclose(file_);
    unlink(temporary_.c_str());
  }

  void write(std::span<const std::byte> bytes) {
    if (std::fwrite(bytes.data(), 1, bytes.size(), file_) != bytes.size()) {
      throw failure(std::strerror(errno));
    }
  }

  void commit() {
    if (std::fflush(file_) != 0 || fsync(fileno(file_)) != 0 ||
        std::rename(temporary_.c_str(), path_.c_str()) != 0) {
      throw failure(std::strerror(errno));
    }
  }

private:
  Failure failure(const std::string& reason) const {
    return Failure("cannot write " + path_.string() + ": " + reason,
                   "name a file in a folder that exists on this host, is yours and has room");
  }

  std::filesystem::path path_;
  std::string temporary_;
  std::FILE* file_ = nullptr;
};

std::string header_of(const std::vector<StoredTensor>& tensors) {
  std::ostringstream json;
  json << R"({"__metadata__":{"format":"pt"})";
  std::size_t offset = 0;
  for (const StoredTensor& tensor : tensors) {
    json << ",\"" << tensor.name << R"(":{"dtype":")" << tensor.type << R"(","shape":[)";
    const char* separator = "";
    for (const std::int64_t extent : tensor.shape) json << std::exchange(separator, ",") << extent;
    json << R"(],"data_offsets":[)" << offset << ',' << offset + tensor.bytes.size() << "]}";
    offset += tensor.bytes.size();
  }
  json << '}';
  std::string header = json.str();
  header.resize((header.size() + 7) / 8 * 8, ' ');
  return header;
}

}  // namespace

void check_writable(const std::filesystem::path& path) {
  const PendingFile trial(path);
}

void write_safetensors(const std::filesystem::path& path, std::vector<StoredTensor> tensors) {
  // The format allows no gaps, so only this order keeps 64-bit values aligned.
  std::ranges::stable_partition(
      tensors, [](const StoredTensor& tensor) { return tensor.type.ends_with("64"); });
  const std::string header = header_of(tensors);
  const std::uint64_t header_bytes = header.size();

  PendingFile file(path);
  file.write(std::as_bytes(std::span(&header_bytes, 1)));
  file.write(std::as_bytes(std::span(header)));
  for (const StoredTensor& tensor : tensors) file.write(tensor.bytes);
  file.commit();
}

}  // namespace clusterctl::trainer

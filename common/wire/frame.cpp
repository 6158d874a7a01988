#include "common/wire/frame.hpp"

#include <utility>

#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

constexpr size_t size_bytes = 4;
constexpr size_t header_bytes = 3 * size_bytes;

void append_size(std::string& bytes, size_t size) {
  for (const unsigned shift : {24U, 16U, 8U, 0U}) bytes += static_cast<char>(size >> shift);
}

size_t size_at(std::string_view bytes, size_t field) {
  size_t size = 0;
  for (const char byte : bytes.substr(field * size_bytes, size_bytes)) {
    size = size << 8U | static_cast<unsigned char>(byte);
  }
  return size;
}

// Whether `part` now has its size.
bool fill(std::string& part, size_t size, std::string_view& bytes) {
  const std::string_view more = bytes.substr(0, size - part.size());
  if (!more.empty()) part.reserve(size);
  part += more;
  bytes.remove_prefix(more.size());
  return part.size() == size;
}

}  // namespace

std::string encode_frame_head(const Frame& frame) {
  std::string bytes;
  append_size(bytes, frame.kind.size());
  append_size(bytes, frame.json.size());
  append_size(bytes, frame.attachment.size());
  return bytes.append(frame.kind).append(frame.json);
}

std::optional<Frame> FrameReader::take(std::string_view& bytes) {
  if (!fill(header_, header_bytes, bytes)) return std::nullopt;
  const size_t total =
      header_bytes + size_at(header_, 0) + size_at(header_, 1) + size_at(header_, 2);
  if (total > largest_frame_bytes) {
    throw Error(
        format_text("a message of {} bytes is past the limit of {}", total, largest_frame_bytes));
  }
  if (!fill(frame_.kind, size_at(header_, 0), bytes) ||
      !fill(frame_.json, size_at(header_, 1), bytes) ||
      !fill(frame_.attachment, size_at(header_, 2), bytes)) {
    return std::nullopt;
  }
  header_.clear();
  return std::exchange(frame_, {});
}

}  // namespace clusterctl

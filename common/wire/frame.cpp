#include "common/wire/frame.hpp"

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

}  // namespace

std::string encode_frame(const Frame& frame) {
  std::string bytes;
  append_size(bytes, frame.kind.size());
  append_size(bytes, frame.json.size());
  append_size(bytes, frame.attachment.size());
  return bytes.append(frame.kind).append(frame.json).append(frame.attachment);
}

std::optional<Frame> take_frame(std::string& buffer) {
  if (buffer.size() < header_bytes) return std::nullopt;
  const size_t kind = size_at(buffer, 0);
  const size_t json = size_at(buffer, 1);
  const size_t attachment = size_at(buffer, 2);
  const size_t total = header_bytes + kind + json + attachment;
  if (total > largest_frame_bytes) {
    throw Error(
        compose("a message of {} bytes is past the limit of {}", total, largest_frame_bytes));
  }
  if (buffer.size() < total) return std::nullopt;
  Frame frame{buffer.substr(header_bytes, kind), buffer.substr(header_bytes + kind, json),
              buffer.substr(total - attachment, attachment)};
  buffer.erase(0, total);
  return frame;
}

}  // namespace clusterctl

#include "common/text/printable.hpp"

#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

unsigned byte_at(std::string_view bytes, size_t index) {
  return index < bytes.size() ? static_cast<unsigned char>(bytes[index]) : 0U;
}

// The length of the UTF-8 character that starts `bytes`, or 0 if none does.
size_t character_length(std::string_view bytes) {
  const unsigned lead = byte_at(bytes, 0);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  unsigned code = lead & (0x7FU >> length);
  for (size_t i = 1; i < length; ++i) {
    if ((byte_at(bytes, i) & 0xC0U) != 0x80) return 0;
    code = code << 6U | (byte_at(bytes, i) & 0x3FU);
  }
  const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return overlong || surrogate || code > 0x10FFFF ? 0 : length;
}

// The length of the "ESC [ ... letter" sequence that starts `bytes`, or 0 if none does.
size_t control_sequence_length(std::string_view bytes) {
  if (!bytes.starts_with("\x1b[")) return 0;
  size_t end = 2;
  while (byte_at(bytes, end) >= 0x20 && byte_at(bytes, end) < 0x40) ++end;
  return byte_at(bytes, end) >= 0x40 && byte_at(bytes, end) < 0x7F ? end + 1 : 0;
}

bool starts_with_control(std::string_view bytes) {
  const unsigned lead = byte_at(bytes, 0);
  return (lead < 0x20 && lead != '\t') || lead == 0x7F ||
         (lead == 0xC2 && byte_at(bytes, 1) < 0xA0);
}

}  // namespace

std::string printable(std::string_view bytes) {
  std::string shown;
  shown.reserve(bytes.size());
  while (!bytes.empty()) {
    if (const size_t sequence = control_sequence_length(bytes)) {
      bytes.remove_prefix(sequence);
    } else if (const size_t length = character_length(bytes);
               length > 0 && !starts_with_control(bytes)) {
      shown += bytes.substr(0, length);
      bytes.remove_prefix(length);
    } else {
      shown += "\\x" + to_hex(bytes.substr(0, 1));
      bytes.remove_prefix(1);
    }
  }
  return shown;
}

bool is_utf8(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t length = character_length(bytes);
    if (length == 0) return false;
    bytes.remove_prefix(length);
  }
  return true;
}

}  // namespace clusterctl

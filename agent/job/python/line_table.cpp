#include "agent/job/python/line_table.hpp"

namespace clusterctl {
namespace {

// Pairs of a step in bytes and a step in lines. From 3.10 on, a pair's line is that of the bytes
// that it steps over, and no longer of those that follow.
int line_in_pairs(std::string_view table, int minor, int64_t offset) {
  constexpr int no_line = -128;
  int line = 0;
  for (; table.size() >= 2; table.remove_prefix(2)) {
    const int byte = static_cast<uint8_t>(table[1]);
    const int step = byte < 128 ? byte : byte - 256;
    offset -= static_cast<uint8_t>(table[0]);
    if (minor < 10 ? offset >= 0 : step != no_line) line += step;
    if (offset < 0) break;
  }
  return line;
}

// Six bits a byte, the lowest first. The lowest bit of all is the sign.
int signed_number(std::string_view bytes) {
  unsigned value = 0;
  for (unsigned i = 0; i < bytes.size() && i < 5; ++i) {
    const auto byte = static_cast<uint8_t>(bytes[i]);
    value |= (byte & 63U) << (6 * i);
    if ((byte & 64U) == 0) break;
  }
  const auto size = static_cast<int>(value >> 1U);
  return (value & 1U) != 0 ? -size : size;
}

// Only an entry's first byte has the top bit. The others of its bits are a form and a length.
int line_in_locations(std::string_view table, int64_t offset) {
  int line = 0;
  for (size_t i = 0; i < table.size() && offset >= 0; ++i) {
    const auto byte = static_cast<uint8_t>(table[i]);
    if (byte < 128) continue;
    const auto form = static_cast<int>((byte >> 3U) & 15U);
    if (form == 11 || form == 12) line += form - 10;
    if (form == 13 || form == 14) line += signed_number(table.substr(i + 1));
    offset -= 2 * (int64_t{byte & 7U} + 1);
  }
  return line;
}

}  // namespace

int line_of_instruction(std::string_view table, int minor, int64_t offset) {
  return minor < 11 ? line_in_pairs(table, minor, offset) : line_in_locations(table, offset);
}

}  // namespace clusterctl

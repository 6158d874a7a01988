#include "common/safetensors/seal.hpp"

#include <zlib.h>

#include <cstdio>

namespace clusterctl {

void Checksum::add(std::string_view bytes) {
  // To zlib, a null pointer asks for the starting value.
  if (bytes.empty()) return;
  value_ = ::crc32_z(value_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::string Checksum::digits() const {
  char text[blank_seal.size() + 1];
  std::snprintf(text, sizeof text, "%08x", static_cast<unsigned>(value_));
  return text;
}

bool has_seal(std::string_view content) {
  return content.size() >= seal_offset + blank_seal.size() &&
         content.substr(sizeof(std::uint64_t)).starts_with(seal_prefix);
}

bool seal_holds(std::string_view content) {
  if (!has_seal(content)) return false;
  Checksum checksum;
  checksum.add(content.substr(0, seal_offset));
  checksum.add(blank_seal);
  checksum.add(content.substr(seal_offset + blank_seal.size()));
  return checksum.digits() == content.substr(seal_offset, blank_seal.size());
}

}  // namespace clusterctl

// A safetensors file is a 64-bit length, a JSON header of that length, and the tensors' bytes.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace clusterctl {

using TensorMetadata = std::map<std::string, std::string>;

struct TensorEntry {
  std::string type;  // As safetensors spells it: "F32", "I64".
  std::vector<std::int64_t> shape;
  std::string_view bytes;  // Row-major, inside the file's content.
};

struct TensorTable {
  TensorMetadata metadata;
  std::map<std::string, TensorEntry> tensors;
};

// Throws Error when `content` is not a whole safetensors file.
TensorTable parse_safetensors(std::string_view content);

}  // namespace clusterctl

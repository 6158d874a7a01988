#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace clusterctl::trainer {

struct StoredTensor {
  std::string name;  // Needs no escaping in JSON.
  std::string type;  // As safetensors spells it: "F32", "I64".
  std::vector<std::int64_t> shape;
  std::span<const std::byte> bytes;  // Row-major.
};

// Fails now if `write_safetensors` could not create the file later.
void check_writable(const std::filesystem::path& path);

// The file is replaced in one step, so a reader never sees half of it.
void write_safetensors(const std::filesystem::path& path, std::vector<StoredTensor> tensors);

}  // namespace clusterctl::trainer

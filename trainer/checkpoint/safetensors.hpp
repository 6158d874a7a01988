#pragma once

#include <ATen/core/Tensor.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "common/safetensors/header.hpp"

namespace clusterctl::trainer {

// Names and metadata must need no escaping in JSON.
using Tensors = std::map<std::string, at::Tensor>;

// The tensors may be on any device and in any layout. With metadata, the file gets a checksum too.
void write_safetensors(const std::filesystem::path& path, const Tensors& tensors,
                       const std::optional<TensorMetadata>& metadata = {});

// A copy in host memory. Throws Error when the entry is damaged or of a type that no model uses.
at::Tensor tensor_of(const TensorEntry& entry);

}  // namespace clusterctl::trainer

#include "trainer/checkpoint/safetensors.hpp"

#include <ATen/ops/empty.h>

#include <algorithm>
#include <array>
#include <bit>
#include <sstream>
#include <utility>
#include <vector>

#include "common/safetensors/checksum.hpp"
#include "trainer/checkpoint/whole_file.hpp"

namespace clusterctl::trainer {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

struct TypeName {
  at::ScalarType type;
  std::string_view name;
};

constexpr std::array type_names{TypeName{at::kFloat, "F32"}, TypeName{at::kDouble, "F64"},
                                TypeName{at::kHalf, "F16"}, TypeName{at::kBFloat16, "BF16"},
                                TypeName{at::kLong, "I64"}};

using Entries = std::vector<std::pair<std::string, at::Tensor>>;

// With the length before it.
std::string header_of(const Entries& entries, const std::optional<TensorMetadata>& metadata) {
  std::ostringstream json;
  if (metadata) {
    json << checksum_prefix << blank_checksum << "\",";
    for (const auto& [key, value] : *metadata) json << '"' << key << "\":\"" << value << "\",";
  } else {
    json << R"({"__metadata__":{)";
  }
  json << R"("format":"pt"})";
  std::size_t offset = 0;
  for (const auto& [name, tensor] : entries) {
    json << ",\"" << name << R"(":{"dtype":")"
         << std::ranges::find(type_names, tensor.scalar_type(), &TypeName::type)->name
         << R"(","shape":[)";
    const char* separator = "";
    for (const std::int64_t extent : tensor.sizes())
      json << std::exchange(separator, ",") << extent;
    json << R"(],"data_offsets":[)" << offset << ',' << offset + tensor.nbytes() << "]}";
    offset += tensor.nbytes();
  }
  json << '}';
  std::string header = json.str();
  header.resize((header.size() + 7) / 8 * 8, ' ');
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header;
}

}  // namespace

void write_safetensors(const std::filesystem::path& path, const Tensors& tensors,
                       const std::optional<TensorMetadata>& metadata) {
  // The format allows no gaps, so only this order keeps every value aligned.
  Entries entries(tensors.begin(), tensors.end());
  std::ranges::stable_sort(entries, std::greater<>(),
                           [](const auto& entry) { return entry.second.element_size(); });
  AtomicFile file = start_file(path);
  Checksum checksum;
  const auto append = [&](std::string_view bytes) {
    file.append(bytes);
    if (metadata) checksum.add(bytes);
  };
  append(header_of(entries, metadata));
  for (const auto& [name, tensor] : entries) {
    const at::Tensor row_major = tensor.detach().cpu().contiguous();
    append({static_cast<const char*>(row_major.const_data_ptr()), row_major.nbytes()});
  }
  if (metadata) file.overwrite(checksum_offset, checksum.digits());
  file.commit();
}

at::Tensor tensor_of(const TensorEntry& entry) {
  const auto* known = std::ranges::find(type_names, entry.type, &TypeName::name);
  if (known == type_names.end()) {
    throw Error("it holds numbers of type " + entry.type, "use weights that are not quantised");
  }
  auto bytes = static_cast<double>(c10::elementSize(known->type));
  for (const std::int64_t extent : entry.shape) bytes *= static_cast<double>(extent);
  if (bytes != static_cast<double>(entry.bytes.size())) {
    throw Error("its header is damaged", "copy or download it again");
  }
  at::Tensor tensor = at::empty(entry.shape, known->type);
  entry.bytes.copy(static_cast<char*>(tensor.data_ptr()), entry.bytes.size());
  return tensor;
}

}  // namespace clusterctl::trainer

#include "clusterctl/job/staging/start_weights.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "clusterctl/job/staging/hub.hpp"
#include "common/digest/digest.hpp"
#include "common/model/file_requests.hpp"
#include "common/model/models.hpp"
#include "common/os/files.hpp"
#include "common/safetensors/checksum.hpp"

namespace clusterctl {
namespace {

constexpr size_t largest_file_gib = 2;
// For one piece, from a laptop on a poor link.
constexpr Duration piece_limit = 5min;

StartWeights read_weights(const std::string& path) {
  auto content = read_file(path, largest_file_gib << 30U);
  if (!content) throw Error(std::strerror(errno), "check the path");
  StartWeights weights{.content = std::move(*content)};
  weights.model = model_of(parse_safetensors(weights.content));
  if (has_checksum(weights.content) && !checksum_holds(weights.content)) {
    throw Error("its checksum is wrong", "copy or fetch it again");
  }
  if (weights.model.empty()) {
    throw Error("its tensors are not those of torchvision's ResNets or SqueezeNets",
                "use weights with torchvision's names, such as hf:timm/resnet50.a1_in1k");
  }
  weights.sha256 = to_hex(sha256(weights.content));
  return weights;
}

}  // namespace

std::string model_of(const TensorTable& table) {
  // By the end of its name, since wrappers such as DDP put something before it.
  const auto has = [&](const std::string& wanted) {
    const Strings parts = split(wanted, ':');
    return std::ranges::any_of(table.tensors, [&](const auto& tensor) {
      const auto& shape = tensor.second.shape;
      return tensor.first.ends_with(parts[0]) &&
             (parts.size() == 1 || (!shape.empty() && std::to_string(shape[0]) == parts[1]));
    });
  };
  const auto found = std::ranges::find_if(models, [&](const ModelInfo& model) {
    return std::ranges::all_of(words(model.has), has) &&
           std::ranges::none_of(words(model.lacks), has);
  });
  return found == models.end() ? "" : std::string(found->name);
}

Task<std::optional<StartWeights>> load_start_weights(std::string source,
                                                     void (*announce)(const std::string&)) {
  std::string path = source;
  if (source.starts_with(hub_prefix)) path = co_await fetch_from_hub(source, announce);
  if (is_folder(path)) {
    throw InputError(format_text("--weights: {} is a folder", path),
                     "name a .safetensors file in it");
  }
  if (!is_file(path)) co_return std::nullopt;
  try {
    co_return read_weights(path);
  } catch (const Error& error) {
    throw InputError(format_text("--weights: cannot use {}: {}", path, error.what()), error.fix());
  }
}

Task<std::string> deliver(Fleet& fleet, size_t host, const StartWeights& weights) {
  // The first request is empty, and only asks whether the file is there.
  StoreWeights request{.sha256 = weights.sha256, .bytes = std::ssize(weights.content)};
  while (true) {
    const StoredWeights stored = co_await fleet.ask(host, request, piece_limit);
    if (!stored.path.empty()) co_return stored.path;
    request.offset += std::ssize(request.attachment);
    if (request.offset == request.bytes) throw Error("its agent did not keep the weights");
    request.attachment = weights.content.substr(request.offset, file_piece_bytes);
  }
}

std::string usual_path_of(const StartWeights& weights) {
  return format_text("~/.clusterctl/weights/{}.safetensors", weights.sha256);
}

Task<> require_on_host(Fleet& fleet, size_t host, std::string path) {
  const RequireFile request{path};
  try {
    co_await fleet.ask(host, request);
  } catch (const Refused& error) {
    throw InputError(format_text("--weights: {} is not a file here, and {} {}", path,
                                 fleet.host(host).label, error.what()),
                     "name a .safetensors file on either machine, or hf:OWNER/MODEL");
  }
}

}  // namespace clusterctl

#include "trainer/loop/weights.hpp"

#include <c10/util/StringUtil.h>

#include <algorithm>

#include "common/safetensors/checksum.hpp"
#include "common/text/error.hpp"
#include "trainer/checkpoint/safetensors.hpp"

namespace clusterctl::trainer {
namespace {

using Entries = std::map<std::string, TensorEntry>;

Entries entries_in(std::string_view content) {
  const TensorTable table = parse_safetensors(content);
  if (has_checksum(content) && !checksum_holds(content)) {
    throw Error("its checksum is wrong", "copy or fetch it again");
  }
  Entries entries;
  for (const auto& [stored_name, entry] : table.tensors) {
    std::string_view name = stored_name;
    // DistributedDataParallel and torch.compile put these before every name.
    for (const std::string_view wrapper : {"module.", "_orig_mod.", "module."}) {
      if (name.starts_with(wrapper)) name.remove_prefix(wrapper.size());
    }
    entries.emplace(name, entry);
  }
  return entries;
}

// Empty when the file has a tensor that fits.
std::string misfit(const Entries& entries, const NamedTensor& tensor) {
  const auto entry = entries.find(tensor.name);
  if (entry == entries.end()) return "it lacks " + tensor.name;
  const at::IntArrayRef shape = entry->second.shape;
  if (shape == tensor.value.sizes()) return {};
  return c10::str("its ", tensor.name, " has shape ", shape, ", not ", tensor.value.sizes());
}

}  // namespace

bool load_weights(std::string_view content, const std::vector<NamedTensor>& tensors,
                  OtherHead other_head) {
  const std::string fix = "name its model with --model";
  Entries entries = entries_in(content);
  const bool with_head = other_head == OtherHead::refuse ||
                         std::ranges::all_of(tensors, [&](const NamedTensor& tensor) {
                           return !tensor.in_head || misfit(entries, tensor).empty();
                         });
  for (const NamedTensor& tensor : tensors) {
    // Files from before PyTorch 0.4.1 have no counters, and nothing computes with them.
    const bool absent_counter = !tensor.value.is_floating_point() && !entries.contains(tensor.name);
    if (!absent_counter && (with_head || !tensor.in_head)) {
      if (const std::string why = misfit(entries, tensor); !why.empty()) throw Error(why, fix);
      tensor.value.detach().copy_(tensor_of(entries.at(tensor.name)));
    }
    entries.erase(tensor.name);
  }
  // A ResNet-34 has every tensor of a ResNet-18.
  if (!entries.empty())
    throw Error("the model has no tensor for its " + entries.begin()->first, fix);
  return with_head;
}

}  // namespace clusterctl::trainer

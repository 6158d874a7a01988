// Runs one of the trainer's networks in float64, for a comparison with torchvision's.
// usage: network-probe MODEL train|evaluate WEIGHTS BATCH RESULT     (three safetensors files)
#include <ATen/Context.h>
#include <ATen/ops/cross_entropy_loss.h>

#include "trainer/checkpoint/safetensors.hpp"
#include "trainer/checkpoint/whole_file.hpp"
#include "trainer/loop/weights.hpp"

int main(int argc, char** argv) {
  using namespace clusterctl;
  using namespace clusterctl::trainer;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const auto network = make_network({.name = arguments.at(0), .classes = 10, .type = at::kDouble});
  load_weights(read_whole_file(arguments.at(2)), network->tensors(), OtherHead::refuse);
  const std::string batch = read_whole_file(arguments.at(3));
  const auto inputs = parse_safetensors(batch).tensors;

  at::manual_seed(0);  // For dropout.
  const bool trains = arguments.at(1) == "train";
  const at::Tensor logits =
      network->forward(tensor_of(inputs.at("images")).contiguous(at::MemoryFormat::ChannelsLast),
                       trains ? Pass::train : Pass::evaluate);
  Tensors result{{"logits", logits}};
  if (trains) {
    at::cross_entropy_loss(logits, tensor_of(inputs.at("labels"))).backward();
    for (const NamedTensor& tensor : network->tensors()) {
      result[tensor.name] = tensor.value.requires_grad() ? tensor.value.grad() : tensor.value;
    }
  }
  write_safetensors(arguments.at(4), result);
}

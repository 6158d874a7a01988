#include "trainer/loop/replica.hpp"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/ops/cross_entropy_loss.h>

#include <optional>

#include "trainer/checkpoint/safetensors.hpp"
#include "trainer/collective/gradient_buckets.hpp"
#include "trainer/data/batches.hpp"
#include "trainer/loop/environment.hpp"
#include "trainer/loop/tensor_memory.hpp"
#include "trainer/model/network.hpp"
#include "trainer/optim/sgd.hpp"

namespace clusterctl::trainer {
namespace {

at::Device prepare_device(DeviceKind kind) {
  at::set_num_threads(threads_per_rank());
  if (kind == DeviceKind::cpu) {
    reuse_freed_tensor_memory();
    return at::kCPU;
  }
  // Shapes never change, so timing cuDNN's algorithms once pays off.
  at::globalContext().setBenchmarkCuDNN(true);
  return claim_gpu(local_rank());
}

at::ScalarType type_of(Precision precision) {
  if (precision == Precision::fp16) return at::kHalf;
  return precision == Precision::bf16 ? at::kBFloat16 : at::kFloat;
}

}  // namespace

struct Replica::Parts {
  int ranks = 0;
  double loss_scale = 1;
  std::unique_ptr<Network> network;
  std::unique_ptr<BatchSource> batches;
  std::unique_ptr<Collective> collective;
  std::optional<GradientBuckets> gradients;
  std::optional<Sgd> sgd;
  at::Tensor loss_sum;
};

Replica::Replica() : parts_(std::make_unique<Parts>()) {}

Replica::~Replica() = default;

void Replica::connect(const Options& options, World& world) {
  Parts& my = *parts_;
  my.ranks = world.size();
  my.loss_scale = options.loss_scale;
  const at::Device device = prepare_device(options.device);
  my.network = make_resnet(
      {.name = options.model, .classes = options.classes, .seed = options.seed, .device = device});
  my.collective = device.is_cpu()
                      ? connect_cpus(world)
                      : connect_gpus(world, device, Seconds(options.collective_timeout_seconds));

  std::vector<at::Tensor> parameters;
  std::vector<TrainedTensor> trained;
  for (const NamedTensor& tensor : my.network->tensors()) {
    if (tensor.role == TensorRole::statistic) continue;
    // One seed is not enough: different processors round their random numbers differently.
    my.collective->start_broadcast(tensor.value);
    parameters.push_back(tensor.value);
    trained.push_back({.weight = tensor.value, .decays = tensor.role == TensorRole::weight});
  }
  my.collective->wait();

  my.gradients.emplace(parameters, options.bucket_bytes, *my.collective);
  for (std::size_t index = 0; index < trained.size(); ++index) {
    trained[index].gradient = my.gradients->sums()[index];
  }
  my.sgd.emplace(trained, SgdSettings{.momentum = options.momentum,
                                      .weight_decay = options.weight_decay,
                                      .larc_eta = options.larc_eta,
                                      .gradient_scale = options.loss_scale * my.ranks,
                                      .skip_overflows = options.precision == Precision::fp16});
  my.batches = make_synthetic_batches({.batch_size = options.batch_size,
                                       .image_size = options.image_size,
                                       .classes = options.classes,
                                       .seed = options.seed,
                                       .rank = world.rank(),
                                       .device = device,
                                       .type = type_of(options.precision)});
}

StepOutcome Replica::step(double rate) {
  Parts& my = *parts_;
  const Batch batch = my.batches->next();
  const at::Tensor logits = my.network->forward(batch.images).to(at::kFloat);
  const at::Tensor loss = at::cross_entropy_loss(logits, batch.labels);
  my.loss_sum = loss.detach().clone();
  my.collective->start_sum(my.loss_sum);
  loss.mul(my.loss_scale).backward();
  my.gradients->wait();
  const double mean_loss = my.loss_sum.item<double>() / my.ranks;
  return {.loss = mean_loss, .overflowed = !my.sgd->step(rate)};
}

std::int64_t Replica::images_per_epoch() const {
  return parts_->batches->images_per_epoch();
}

void Replica::save_weights(const std::filesystem::path& path) const {
  std::vector<at::Tensor> row_major;
  std::vector<StoredTensor> stored;
  for (const NamedTensor& tensor : parts_->network->tensors()) {
    const at::Tensor& copy = row_major.emplace_back(tensor.value.detach().cpu().contiguous());
    stored.push_back(
        {.name = tensor.name,
         .type = copy.scalar_type() == at::kLong ? "I64" : "F32",
         .shape = copy.sizes().vec(),
         .bytes = {static_cast<const std::byte*>(copy.const_data_ptr()), copy.nbytes()}});
  }
  write_safetensors(path, std::move(stored));
}

void Replica::disconnect() {
  parts_->collective->close();
}

}  // namespace clusterctl::trainer

#include "trainer/loop/replica.hpp"

#include <ATen/Context.h>
#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/zeros.h>
#include <c10/core/Event.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <utility>

#include "trainer/data/random.hpp"
#include "trainer/loop/weights.hpp"

namespace clusterctl::trainer {
namespace {

// What the ranks sum in each step besides gradients.
enum Tally : std::int64_t { loss_sum, bad_images, stop_votes, checkpoint_votes, tally_size };

// Cuts a step into parts, for the log and the timeline.
class Laps {
public:
  explicit Laps(Timeline* timeline) : timeline_(timeline), start_(now()), last_(start_) {}

  void end(const char* name, double& seconds) {
    const Timeline::Moment begin = std::exchange(last_, now());
    seconds += Seconds(last_.on_host - begin.on_host).count();
    if (timeline_ != nullptr) timeline_->add(Track::compute, name, begin, last_);
  }

  void end_step(std::int64_t step) {
    if (timeline_ == nullptr) return;
    timeline_->add(Track::steps, "step " + std::to_string(step), start_, last_);
  }

private:
  Timeline::Moment now() const {
    return timeline_ != nullptr ? timeline_->on_device() : Timeline::on_host();
  }

  Timeline* timeline_;
  Timeline::Moment start_;
  Timeline::Moment last_;
};

// Without this, the time of kernels that are still queued would count as waiting for peers.
void await_kernels(at::Device device) {
  if (device.is_cpu()) return;
  c10::Event launched(device.type());
  launched.record(c10::impl::VirtualGuardImpl(device.type()).getStream(device));
  launched.synchronize();
}

// Seeded afresh, dropout does the same in a resumed run.
void seed_dropout(at::Device device, std::uint64_t seed) {
  at::Generator generator = at::globalContext().defaultGenerator(device);
  const std::lock_guard lock(generator.mutex());
  generator.set_current_seed(seed);
}

Tensors cloned(Tensors tensors) {
  for (auto& [name, tensor] : tensors) tensor = tensor.clone();
  return tensors;
}

}  // namespace

std::unique_ptr<Network> network_for(const Options& options, std::int64_t classes,
                                     at::Device device) {
  auto network = make_network(
      {.name = options.model, .classes = classes, .seed = options.seed, .device = device});
  for (const NamedTensor& tensor : network->tensors()) {
    if (options.feature_extract && !tensor.in_head) tensor.value.set_requires_grad(false);
  }
  return network;
}

at::Tensor loss_of(Network& network, const Batch& batch, const Options& options) {
  const at::Tensor logits =
      network.forward(batch.images, options.feature_extract ? Pass::train_head : Pass::train);
  return at::cross_entropy_loss(logits.to(at::kFloat), batch.labels, /*weight=*/{},
                                at::Reduction::Mean, /*ignore_index=*/-100,
                                options.label_smoothing);
}

Replica::Replica(const Options& options, std::unique_ptr<Network> network, World& world,
                 Collective& collective)
    : options_(options), network_(std::move(network)), world_(world), collective_(collective) {
  // One seed is not enough: different processors round their random numbers differently.
  broadcast(/*statistics=*/false);

  std::vector<at::Tensor> parameters;
  for (const NamedTensor& tensor : network_->tensors()) {
    if (!tensor.value.requires_grad()) continue;
    trained_.push_back(tensor);
    parameters.push_back(tensor.value);
  }
  gradients_.emplace(parameters, options.bucket_bytes, collective);
  std::vector<TrainedTensor> tensors;
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    tensors.push_back(
        {parameters[index], gradients_->sums()[index], trained_[index].role == TensorRole::weight});
  }
  sgd_.emplace(tensors, SgdSettings{.momentum = options.momentum,
                                    .weight_decay = options.weight_decay,
                                    .larc_eta = options.larc_eta,
                                    .skip_overflows = options.precision == Precision::fp16 ||
                                                      !options.loss_scale});
}

StepOutcome Replica::step(BatchSource& batches, const StepOrder& order) {
  const at::Device device = trained_.front().value.device();
  seed_dropout(device, Random{options_.seed, static_cast<std::uint64_t>(order.step),
                              static_cast<std::uint64_t>(world_.rank())}
                           .next());
  StepOutcome outcome;
  TimeSplit& seconds = outcome.seconds;
  Laps laps(order.timeline);
  // Filled on the device, because a copy from the host would wait for every queued kernel.
  const at::Tensor tally = at::zeros({tally_size}, at::device(device).dtype(at::kFloat));
  if (order.wants_stop) tally[stop_votes].fill_(1);
  if (order.wants_checkpoint) tally[checkpoint_votes].fill_(1);

  for (std::int64_t pass = 1; pass <= options_.passes_per_step; ++pass) {
    const Batch batch = batches.next();
    laps.end("data", seconds.data);
    const at::Tensor loss = loss_of(*network_, batch, options_);
    tally[loss_sum].add_(loss.detach());
    if (batch.bad_images > 0) tally[bad_images].add_(batch.bad_images);
    laps.end("forward", seconds.compute);
    if (pass == options_.passes_per_step) {
      collective_.start_sum(tally, {});
      gradients_->sum_next_pass({options_.hierarchical, order.timeline});
    }
    loss.mul(order.loss_scale).backward();
    if (pass == options_.passes_per_step) await_kernels(device);
    laps.end("backward", seconds.compute);
  }
  gradients_->wait();
  laps.end("wait", seconds.wait);

  const at::Tensor sums = tally.cpu();
  const float* sum = sums.const_data_ptr<float>();
  const auto passes = static_cast<double>(options_.passes_per_step * world_.size());
  outcome.loss = sum[loss_sum] / passes;
  outcome.bad_images = std::lround(sum[bad_images]);
  outcome.must_stop = sum[stop_votes] > 0;
  outcome.must_checkpoint = sum[checkpoint_votes] > 0;
  outcome.overflowed = !sgd_->step(order.rate, order.loss_scale * passes);
  laps.end("update", seconds.compute);
  laps.end_step(order.step);
  return outcome;
}

void Replica::adopt_statistics() {
  broadcast(/*statistics=*/true);
}

void Replica::broadcast(bool statistics) {
  for (const NamedTensor& tensor : network_->tensors()) {
    // The counters of batches are equal already.
    if (tensor.value.is_floating_point() && (tensor.role == TensorRole::statistic) == statistics) {
      collective_.start_broadcast(tensor.value);
    }
  }
  collective_.wait();
}

Tensors Replica::weights() const {
  Tensors weights;
  for (const NamedTensor& tensor : network_->tensors())
    weights[tensor.name] = tensor.value.detach();
  return weights;
}

Tensors Replica::momentum() const {
  Tensors momentum;
  for (std::size_t index = 0; index < sgd_->velocities().size(); ++index) {
    momentum[trained_[index].name] = sgd_->velocities()[index];
  }
  return momentum;
}

Snapshot Replica::snapshot(const Position& position, bool with_momentum) const {
  return {position, cloned(weights()),
          with_momentum ? std::optional(cloned(momentum())) : std::nullopt};
}

void Replica::restore(const Checkpoint& checkpoint) {
  load_weights(checkpoint.weights, network_->tensors(), OtherHead::refuse);
  // A tensor that was not trained before starts at rest.
  const auto stored = parse_safetensors(checkpoint.optimizer).tensors;
  for (const auto& [name, velocity] : momentum()) {
    if (stored.contains(name)) velocity.copy_(tensor_of(stored.at(name)));
  }
}

}  // namespace clusterctl::trainer

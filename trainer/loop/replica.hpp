#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "trainer/checkpoint/copy.hpp"
#include "trainer/checkpoint/recover.hpp"
#include "trainer/collective/gradient_buckets.hpp"
#include "trainer/collective/timeline.hpp"
#include "trainer/data/batches.hpp"
#include "trainer/loop/options.hpp"
#include "trainer/loop/report.hpp"
#include "trainer/model/network.hpp"
#include "trainer/optim/sgd.hpp"

namespace clusterctl::trainer {

struct StepOrder {
  std::int64_t step = 0;
  double rate = 0;
  double loss_scale = 1;
  // One rank's wish is every rank's command.
  bool wants_stop = false;
  bool wants_checkpoint = false;
  Timeline* timeline = nullptr;
};

// Apart from the times, it is the same on every rank.
struct StepOutcome {
  double loss = 0;          // The mean over the ranks, before the update.
  bool overflowed = false;  // If so, the weights are as they were.
  bool must_stop = false;
  bool must_checkpoint = false;
  std::int64_t bad_images = 0;
  TimeSplit seconds;
};

// The network of `options`, with only those tensors trainable that it trains.
std::unique_ptr<Network> network_for(const Options& options, std::int64_t classes,
                                     at::Device device);
at::Tensor loss_of(Network& network, const Batch& batch, const Options& options);

// One rank's copy of the network, with its optimiser.
class Replica {
public:
  // Takes rank 0's weights.
  Replica(const Options& options, std::unique_ptr<Network> network, World& world,
          Collective& collective);

  StepOutcome step(BatchSource& batches, const StepOrder& order);

  // In training, each rank's BatchNorm statistics follow its own batches. Rank 0's are the model's.
  void adopt_statistics();

  Network& network() { return *network_; }
  Tensors weights() const;
  Snapshot snapshot(const Position& position, bool with_momentum) const;
  void restore(const Checkpoint& checkpoint);

private:
  Tensors momentum() const;
  void broadcast(bool statistics);

  const Options& options_;
  std::unique_ptr<Network> network_;
  World& world_;
  Collective& collective_;
  std::vector<NamedTensor> trained_;
  std::optional<GradientBuckets> gradients_;
  std::optional<Sgd> sgd_;
};

}  // namespace clusterctl::trainer

#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "trainer/collective/world.hpp"
#include "trainer/loop/options.hpp"

namespace clusterctl::trainer {

struct StepOutcome {
  double loss = 0;          // The mean over the ranks, before the update.
  bool overflowed = false;  // If so, every rank left its weights as they were.
};

// One rank's copy of the network, with its data and optimiser.
class Replica {
public:
  Replica();
  ~Replica();

  // Builds the network and takes rank 0's weights. It is not the constructor, because the tensors
  // must outlive an exchange that fails.
  void connect(const Options& options, World& world);

  StepOutcome step(double rate);
  std::int64_t images_per_epoch() const;
  void save_weights(const std::filesystem::path& path) const;
  void disconnect();

private:
  struct Parts;  // Keeps LibTorch's headers, which are slow to compile, out of the callers.
  std::unique_ptr<Parts> parts_;
};

}  // namespace clusterctl::trainer

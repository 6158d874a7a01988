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
  // Does what needs no other rank, so it can run while they are still joining.
  explicit Replica(const Options& options);
  ~Replica();

  // Takes rank 0's weights. Call it once, before the rest.
  void connect(World& world);

  StepOutcome step(double rate);
  std::int64_t images_per_epoch() const;
  void save_weights(const std::filesystem::path& path) const;
  void disconnect();

private:
  struct Parts;  // Keeps LibTorch's headers, which are slow to compile, out of the callers.
  std::unique_ptr<Parts> parts_;
};

}  // namespace clusterctl::trainer

#pragma once

#include <cstdint>
#include <mutex>
#include <set>
#include <string>

#include "trainer/collective/world.hpp"
#include "trainer/data/samples.hpp"
#include "trainer/loop/options.hpp"

namespace clusterctl::trainer {

// The images that a job trains on. Rank 0 alone lists them, and tells the others.
class DataSet {
public:
  DataSet(const Options& options, World& world);

  const ImageIndex& train() const { return train_; }
  const ImageIndex& validation() const { return validation_; }
  Treatment treatment() const { return treatment_; }

  // Names each bad file once.
  BadImageSink bad_image_sink();

private:
  ImageIndex train_;
  ImageIndex validation_;
  Treatment treatment_;
  std::mutex mutex_;
  std::set<std::string> named_;
};

// What the user left open follows from the size of the images.
Treatment choose_treatment(const Options& options, int typical_side);

}  // namespace clusterctl::trainer

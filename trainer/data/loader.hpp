#pragma once

#include <chrono>
#include <memory>
#include <thread>
#include <vector>

#include "trainer/data/batches.hpp"
#include "trainer/data/samples.hpp"

namespace clusterctl::trainer {

struct LoaderSettings {
  int threads = 1;
  std::chrono::duration<double> patience{};  // For one batch.
};

// Fills batches in threads, two ahead of the one that was taken last. The threads share each batch
// image by image, so memory does not grow with their number.
class Loader {
public:
  Loader(Samples samples, const BatchSpec& spec, LoaderSettings settings);
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;
  ~Loader();

  // In host memory, which is pinned if the batch is for a GPU. The images are bytes, of shape
  // batch x height x (width x 3). Throws what a thread threw, or Error when patience runs out.
  Batch take();
  // Whether `take` would return at once.
  bool has_ready() const;

private:
  struct Queue;

  void plan_batch();

  BatchSpec spec_;
  LoaderSettings settings_;
  std::shared_ptr<Queue> queue_;
  std::vector<std::thread> threads_;
  std::int64_t next_batch_;
  bool stuck_ = false;
};

}  // namespace clusterctl::trainer

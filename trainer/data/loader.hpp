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
  std::chrono::duration<double> wait_limit{};  // For one batch.
  int max_threads = 0;  // What their number may grow to while they wait for storage.
};

// Fills batches in threads, ahead of the one that was taken last. The threads share each batch
// image by image. Each has one read in flight, so slow storage gets more of them.
class Loader {
public:
  Loader(Samples samples, const BatchSpec& spec, LoaderSettings settings);
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;
  ~Loader();

  // In host memory, which is pinned if the batch is for a GPU. The images are bytes, of shape
  // batch x height x (width x 3). Throws what a thread threw, or Error at the timeout.
  Batch take();
  // Whether `take` would return at once.
  bool has_ready() const;

private:
  struct Queue;

  void plan_batches();
  void plan_batch();
  void add_threads(int total);

  BatchSpec spec_;
  LoaderSettings settings_;
  std::shared_ptr<Queue> queue_;
  std::vector<std::thread> threads_;
  std::int64_t next_batch_;  // To plan.
  std::int64_t taken_;
  bool stuck_ = false;
};

}  // namespace clusterctl::trainer

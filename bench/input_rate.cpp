// Prints how many images a second the trainer's input pipeline gives, with nothing to train.
// usage: input-rate DATA_FOLDER BATCHES
#include <ATen/Parallel.h>

#include <iostream>

#include "trainer/data/feed.hpp"
#include "trainer/loop/tensor_memory.hpp"

int main(int argc, char** argv) {
  using namespace clusterctl;
  using namespace clusterctl::trainer;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  constexpr int batch_size = 32;
  constexpr int side = 224;
  at::set_num_threads(1);
  reuse_freed_tensor_memory();

  const std::string& root = arguments.at(0);
  const ImageIndex index(root, ImageIndex::text_of(list_image_folder(root, FileSizes::skip).train));
  const Sharding sharding{index.size(), batch_size};
  const auto refuse = [](const std::string& path, const std::string& reason) {
    throw std::runtime_error(path + ": " + reason);
  };
  Samples samples = training_samples(index, {side, Augmentation::imagenet},
                                     {sharding, sharding.batches()}, refuse);
  samples.end_batch = std::stoll(arguments.at(1));

  const auto start = std::chrono::steady_clock::now();
  Feed feed(samples, {batch_size, side}, {.threads = 1, .wait_limit = std::chrono::minutes(1)});
  for (std::int64_t batch = 0; batch < samples.end_batch; ++batch) feed.next();
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
  std::cout << static_cast<double>(samples.end_batch * batch_size) / spent.count() << '\n';
}

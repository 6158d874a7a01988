// --batch-size max
#pragma once

#include <cstdint>
#include <functional>

#include "trainer/data/batches.hpp"
#include "trainer/loop/options.hpp"

namespace clusterctl::trainer {

// The largest size from 2 to `most` that `fits`, which must be true up to some size and false from
// there on. 0 if none does. Above 64 it tries only multiples of 8, which suit tensor cores.
std::int64_t largest_that_fits(std::int64_t most, const std::function<bool(std::int64_t)>& fits);

// For this rank, up to `spec.batch_size`. Throws when not even two images fit.
std::int64_t largest_batch(const Options& options, const BatchSpec& spec, std::int64_t classes,
                           int ranks_on_host);

// Whether this message of LibTorch's says that a GPU is full.
bool means_out_of_memory(std::string_view error);

}  // namespace clusterctl::trainer

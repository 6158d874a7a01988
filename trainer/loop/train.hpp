#pragma once

#include "trainer/loop/options.hpp"

namespace clusterctl::trainer {

// Runs this rank's part of the job, from joining the world to the end of the process.
[[noreturn]] void train(const Options& options);

}  // namespace clusterctl::trainer

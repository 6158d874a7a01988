#pragma once

#include "trainer/collective/world.hpp"
#include "trainer/loop/options.hpp"
#include "trainer/loop/replica.hpp"

namespace clusterctl::trainer {

// Runs this rank's part of the job, from checking the world to leaving it.
void train(const Options& options, World& world, Replica& replica);

}  // namespace clusterctl::trainer

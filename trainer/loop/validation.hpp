#pragma once

#include <optional>

#include "trainer/collective/world.hpp"
#include "trainer/data/batches.hpp"
#include "trainer/loop/report.hpp"
#include "trainer/model/network.hpp"

namespace clusterctl::trainer {

// Scores this rank's batches, and sums over the ranks. Nothing if a rank was asked to stop.
std::optional<Accuracy> validate(Network& network, BatchSource& batches, std::int64_t batch_count,
                                 World& world);

}  // namespace clusterctl::trainer

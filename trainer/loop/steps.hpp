#pragma once

#include "trainer/checkpoint/saver.hpp"
#include "trainer/data/loader.hpp"
#include "trainer/loop/data_set.hpp"
#include "trainer/loop/replica.hpp"

namespace clusterctl::trainer {

// The parts of a run, once they are set up.
struct Run {
  const Options& options;
  World& world;
  Replica& replica;
  BatchSpec batch;
  DataSet* data = nullptr;  // Null for synthetic data.
  Saver* saver = nullptr;   // Null without a log folder.
};

enum class Ending { finished, stopped };

// Trains on from `position`, with validation and checkpoints, to the end or until asked to stop.
Ending run_steps(const Run& run, Position position);

}  // namespace clusterctl::trainer

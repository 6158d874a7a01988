#pragma once

#include "agent/job/runner/local_ranks.hpp"

namespace clusterctl {

// Pipe mode: a FIFO NAME_N for each epoch N of each piped channel. The first of each exists once
// this does, and the next as soon as one is opened. A reader may close one early.
class Pipes {
public:
  explicit Pipes(const SlotContext& slot);

private:
  Task<> feed(std::string name);
  Task<> pour(std::string name, Stream& fifo);
  std::string fifo_path(const std::string& name, int64_t epoch) const;

  const SlotContext& slot_;
  std::string folder_;
  TaskGroup feeders_{TaskGroup::Failure::fatal};
};

}  // namespace clusterctl

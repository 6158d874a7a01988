#pragma once

#include "clusterctl/ops/bootstrap/results.hpp"

namespace clusterctl {

// Shows each step once every host has got through it, or has stopped.
class PlayView {
public:
  PlayView(const Play& play, bool shows_diffs) : play_(play), shows_diffs_(shows_diffs) {}

  void show_finished_steps();
  // The steps that are left, as far as hosts got, and the counts.
  void show_rest();

private:
  void show_step(size_t step) const;

  const Play& play_;
  bool shows_diffs_;
  size_t shown_ = 0;
};

// How many hosts are done, and what the slowest are at.
std::string play_progress(const Play& play);

std::string play_json(const Play& play);

}  // namespace clusterctl

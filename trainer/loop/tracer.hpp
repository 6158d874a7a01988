#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "trainer/collective/timeline.hpp"
#include "trainer/collective/world.hpp"

namespace clusterctl::trainer {

// --timeline: records a run's first steps, and writes one trace for all ranks on the first host.
// Every rank makes the same calls.
class Tracer {
public:
  Tracer(World& world, c10::Device device, const std::filesystem::path& log_folder);

  // Null once enough steps are recorded.
  Timeline* timeline_for_next_step();
  // Whether that next call writes the file, which waits for every step so far.
  bool is_full() const;
  void finish();

private:
  World& world_;
  std::filesystem::path file_;
  std::optional<Timeline> timeline_;
  std::int64_t steps_ = 0;
};

}  // namespace clusterctl::trainer

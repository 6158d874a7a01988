// Reasons to give a run up. Every rank feeds them the same sums, so all end at the same step.
#pragma once

#include <cstdint>
#include <optional>

#include "trainer/collective/failure.hpp"
#include "trainer/loop/report.hpp"

namespace clusterctl::trainer {

class DivergenceGuard {
public:
  DivergenceGuard(bool scale_is_dynamic, bool warns)
      : scale_is_dynamic_(scale_is_dynamic), warns_(warns) {}

  void check(const StepResult& result, bool overflowed);

private:
  bool scale_is_dynamic_;
  bool warns_;
  int overflows_in_a_row_ = 0;
};

// `bad` of the `read` images of one skip a split of `images` could not be used.
std::optional<Failure> too_many_bad(std::int64_t bad, std::int64_t read, std::int64_t images,
                                    double max_percent);

}  // namespace clusterctl::trainer

#include "trainer/optim/schedule.hpp"

#include <gtest/gtest.h>

#include <limits>

#include "trainer/loop/step_budget.hpp"

namespace clusterctl::trainer {
namespace {

Schedule warmed_for_ten_epochs(Decay decay) {
  return {.peak_rate = 2, .warmup_rate = 0.001, .warmup_epochs = 10, .decay = decay};
}

TEST(Schedule, ScalesWithTheGlobalBatchUnlessLarcIsOn) {
  EXPECT_DOUBLE_EQ(default_peak_rate(16384, /*larc=*/false), 6.4);
  EXPECT_DOUBLE_EQ(default_peak_rate(16384, /*larc=*/true), 3.7);
}

TEST(Schedule, WarmsUpLinearly) {
  const Schedule schedule = warmed_for_ten_epochs(Decay::poly);
  EXPECT_DOUBLE_EQ(schedule.rate_at(0, 90), 0.001);
  EXPECT_DOUBLE_EQ(schedule.rate_at(5, 90), 1.0005);
  EXPECT_DOUBLE_EQ(schedule.rate_at(10, 90), 2);
  EXPECT_DOUBLE_EQ(schedule.rate_at(5, 6), 1.0005);  // A run may end before its warm-up does.
}

TEST(Schedule, PolyFallsAsASquareToItsFloor) {
  const Schedule schedule = warmed_for_ten_epochs(Decay::poly);
  EXPECT_DOUBLE_EQ(schedule.rate_at(50, 90), 0.5000075);
  EXPECT_DOUBLE_EQ(schedule.rate_at(90, 90), 1e-5);
  EXPECT_EQ((Schedule{.peak_rate = 0, .decay = Decay::poly}.rate_at(1, 2)), 0);
}

TEST(Schedule, StepsDropTenfoldAtEpochs30And60And80) {
  const Schedule schedule = warmed_for_ten_epochs(Decay::steps);
  EXPECT_DOUBLE_EQ(schedule.rate_at(29.9, 90), 2);
  EXPECT_DOUBLE_EQ(schedule.rate_at(30, 90), 0.2);
  EXPECT_DOUBLE_EQ(schedule.rate_at(79.9, 90), 0.02);
  EXPECT_DOUBLE_EQ(schedule.rate_at(80, 90), 0.002);
}

TEST(Schedule, CosinesFollowTheirFormulas) {
  EXPECT_NEAR(warmed_for_ten_epochs(Decay::cosine).rate_at(30, 90), 1.7071068, 1e-7);
  EXPECT_NEAR(warmed_for_ten_epochs(Decay::cosine).rate_at(90, 90), 0, 1e-12);
  // Halfway: 2 * (0.5 * (1 + cos(0.47 pi)) / 2 + 1e-5).
  EXPECT_NEAR(warmed_for_ten_epochs(Decay::linear_cosine).rate_at(50, 90), 0.5470742, 1e-7);
  EXPECT_NEAR(warmed_for_ten_epochs(Decay::linear_cosine).rate_at(90, 90), 2e-5, 1e-12);
}

TEST(Schedule, HoldsItsPeakWhileTheEndIsUnknown) {
  const double unknown = std::numeric_limits<double>::infinity();
  EXPECT_DOUBLE_EQ(warmed_for_ten_epochs(Decay::poly).rate_at(20, unknown), 2);
}

// The steps of a run of `seconds`, given how long the first step and the others take.
std::int64_t steps_in(double seconds, double first_seconds, double step_seconds) {
  StepBudget budget({LengthUnit::seconds, seconds}, /*epochs_per_step=*/1);
  for (std::int64_t step = 1; !budget.settled(); ++step) {
    EXPECT_LE(step, budget.total());
    budget.observe(step, first_seconds + static_cast<double>(step - 1) * step_seconds);
  }
  return budget.total();
}

TEST(StepBudget, CountsEpochsInSteps) {
  EXPECT_EQ(StepBudget({LengthUnit::epochs, 5}, 16384 / 1281167.0).total(), 391);
  EXPECT_EQ(StepBudget({LengthUnit::epochs, 1e-6}, 0.01).total(), 1);
}

TEST(StepBudget, FitsTheSecondsDespiteASlowFirstStep) {
  EXPECT_EQ(steps_in(60, 10, 2), 26);
  EXPECT_EQ(steps_in(60, 50, 0.01), 1001);
}

TEST(StepBudget, AResumedRunKeepsItsTotalOrElseTimesItselfAgain) {
  EXPECT_EQ(StepBudget({LengthUnit::seconds, 60}, 1, {.step = 7, .total_steps = 30}).total(), 30);
  StepBudget unsettled({LengthUnit::seconds, 60}, 1, {.step = 7});
  unsettled.observe(8, 2);
  EXPECT_EQ(unsettled.total(), 37);
}

TEST(StepBudget, StopsWhenTheTimeIsAlreadyUp) {
  EXPECT_EQ(steps_in(5, 10, 2), 1);
  EXPECT_EQ(steps_in(5, 4, 3), 2);
}

}  // namespace
}  // namespace clusterctl::trainer

#include "trainer/loop/report.hpp"

#include <gmock/gmock.h>

#include <sstream>
#include <vector>

namespace clusterctl::trainer {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// The table for steps of 100 images that take `step_seconds` each.
std::string table_of(std::int64_t steps, double step_seconds, ReportSettings settings = {}) {
  std::ostringstream table;
  settings.images_per_step = 100;
  Reporter reporter(std::move(settings), table);
  for (std::int64_t step = 1; step <= steps; ++step) {
    const double seconds = static_cast<double>(step) * step_seconds;
    reporter.record({.step = step,
                     .total_steps = steps,
                     .epoch = 0.5,
                     .loss = 6.25,
                     .rate = 0.125,
                     .spent = {0.1 * seconds, 0.7 * seconds, 0.2 * seconds},
                     .is_last = step == steps});
  }
  return table.str();
}

std::vector<int> steps_in(const std::string& table) {
  std::vector<int> steps;
  std::istringstream rows(table.substr(table.find('\n') + 1));
  for (std::string row; std::getline(rows, row);) steps.push_back(std::stoi(row));
  return steps;
}

TEST(Reporter, GivesTheSpeedSinceThePreviousRow) {
  EXPECT_EQ(table_of(3, 0.25),
            "   step    epoch   images/s      loss         lr   data compute   wait\n"
            "      1   0.5000      400.0    6.2500   0.125000    10%     70%    20%\n"
            "      3   0.5000      400.0    6.2500   0.125000    10%     70%    20%\n");
}

TEST(Reporter, ShowsEveryFiftiethFastStep) {
  EXPECT_THAT(steps_in(table_of(120, 0.01)), ElementsAre(1, 50, 100, 120));
}

TEST(Reporter, ShowsSlowStepsWithinTwoSeconds) {
  EXPECT_THAT(steps_in(table_of(8, 0.6)), ElementsAre(1, 4, 7, 8));
  EXPECT_THAT(steps_in(table_of(3, 1.9)), ElementsAre(1, 2, 3));
}

TEST(Reporter, KeepsToAGivenIntervalHoweverSlow) {
  EXPECT_THAT(steps_in(table_of(9, 5, {.every_steps = 4})), ElementsAre(1, 4, 8, 9));
}

TEST(Reporter, WarnsOfAFullDiskAndGoesOn) {
  const std::string table = table_of(3, 0.25, {.metrics_file = "/dev/full"});
  EXPECT_THAT(table, HasSubstr("warning: no more metrics go to /dev/full: No space left"));
  EXPECT_THAT(table, HasSubstr("      3 "));
}

}  // namespace
}  // namespace clusterctl::trainer

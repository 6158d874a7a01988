#include <gmock/gmock.h>

#include <thread>
#include <vector>

#include "trainer/collective/bucket_layout.hpp"
#include "trainer/collective/watchdog.hpp"
#include "trainer/collective/world.hpp"

namespace clusterctl::trainer {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::FieldsAre;

TEST(BucketLayout, StartsFromTheLastParameterAndAlignsEach) {
  const std::vector<std::int64_t> counts{16, 20, 1};
  EXPECT_THAT(
      lay_out_buckets(counts, 1 << 20),
      ElementsAre(FieldsAre(ElementsAre(FieldsAre(2, 0), FieldsAre(1, 16), FieldsAre(0, 48)), 64)));
}

TEST(BucketLayout, FillsToTheLimitAndLeavesALargerParameterAlone) {
  const std::vector<std::int64_t> counts{16, 1600, 16, 32, 32};
  EXPECT_THAT(lay_out_buckets(counts, 64 * sizeof(float)),
              ElementsAre(FieldsAre(ElementsAre(FieldsAre(4, 0), FieldsAre(3, 32)), 64),
                          FieldsAre(ElementsAre(FieldsAre(2, 0)), 16),
                          FieldsAre(ElementsAre(FieldsAre(1, 0)), 1600),
                          FieldsAre(ElementsAre(FieldsAre(0, 0)), 16)));
}

TEST(BucketLayout, FusesNothingAtALimitOfZero) {
  const std::vector<std::int64_t> counts{1, 1, 1};
  EXPECT_EQ(lay_out_buckets(counts, 0).size(), 3);
}

// Outlasts a watchdog's time-out several times.
void hang(bool armed) {
  Watchdog watchdog(50ms, peers_timed_out("NCCL", 50ms));
  watchdog.arm();
  if (!armed) watchdog.disarm();
  std::this_thread::sleep_for(armed ? 10s : 200ms);
  exit_now(0);
}

TEST(WatchdogDeathTest, EndsAHungProcessAndBlamesAPeer) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(hang(/*armed=*/true), testing::ExitedWithCode(75), "through NCCL within 0.05 s");
  EXPECT_EXIT(hang(/*armed=*/false), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace clusterctl::trainer

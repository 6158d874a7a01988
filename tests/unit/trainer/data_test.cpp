#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "trainer/data/augment.hpp"
#include "trainer/data/index.hpp"
#include "trainer/loop/guards.hpp"
#include "trainer/loop/pace.hpp"

namespace clusterctl::trainer {
namespace {

TEST(Order, RanksTogetherTakeEveryImageInTheSameNumberOfBatches) {
  Random random{1};
  for (int round = 0; round < 200; ++round) {
    Sharding sharding{1 + random.below(300), 1 + random.below(9), 1 + random.below(7)};
    std::vector<int> taken(sharding.images);
    std::int64_t spare = 0;
    for (sharding.rank = 0; sharding.rank < sharding.ranks; ++sharding.rank) {
      for (std::int64_t at = 0; at < sharding.batches() * sharding.batch_size; ++at) {
        const auto position =
            sharding.position_of(at / sharding.batch_size, at % sharding.batch_size);
        position < sharding.images ? ++taken[shuffled(position, sharding.images, round)] : ++spare;
      }
    }
    EXPECT_THAT(taken, testing::Each(1));
    EXPECT_LT(spare, sharding.batch_size * sharding.ranks);
  }
}

TEST(Order, ABatchOfImageNetMixesTheClassesDifferentlyInEachEpoch) {
  constexpr std::int64_t images = 1'281'167;
  std::vector<int> tenths(10);
  int unmoved = 0;
  for (std::int64_t position = 0; position < 10'000; ++position) {
    ++tenths[shuffled(position, images, 1) * 10 / images];
    unmoved += shuffled(position, images, 1) == shuffled(position, images, 2) ? 1 : 0;
  }
  EXPECT_THAT(tenths, testing::Each(testing::AllOf(testing::Gt(880), testing::Lt(1120))));
  EXPECT_EQ(unmoved, 0);
}

TEST(ImageIndex, KeepsNamesAndLabelsAcrossEmptyClasses) {
  const ImageSplit split{"val",
                         {{"a"}, {"b", {{"1.png"}, {"x/2.png"}}}, {"c"}, {"d", {{"3.png"}}}}};
  const ImageIndex index("/data", ImageIndex::text_of(split));
  EXPECT_THAT(index.classes(), testing::ElementsAre("a", "b", "c", "d"));
  ASSERT_EQ(index.size(), 3);
  EXPECT_EQ(std::pair(index.label_of(1), index.path_of(1)),
            std::pair(1L, std::string("/data/val/b/x/2.png")));
  EXPECT_EQ(index.label_of(2), 3);
  EXPECT_EQ(ImageIndex("/data", ImageIndex::text_of({})).size(), 0);
}

TEST(RandomCrop, StaysInsideAndHasImageNetsSizes) {
  Random random{2};
  for (int round = 0; round < 5000; ++round) {
    const Size whole{1 + random.below(40), 1 + random.below(400)};
    const auto [left, top, size] = random_crop(whole, random);
    ASSERT_TRUE(left >= 0 && top >= 0 && size.width > 0 && size.height > 0 &&
                left + size.width <= whole.width && top + size.height <= whole.height);
  }
  double area = 0;
  for (int round = 0; round < 20'000; ++round) {
    const Size size = random_crop({500, 375}, random).size;
    area += size.width * size.height / (500.0 * 375) / 20'000;
  }
  EXPECT_NEAR(area, 0.433, 0.007);  // The mean of torchvision's RandomResizedCrop.
}

TEST(Pace, AnEpochOfRealDataIsWholeSteps) {
  const Pace pace = Pace::of_images({.images = 100, .batch_size = 8, .ranks = 2}, 2);
  EXPECT_EQ(pace.steps_per_epoch(), 4);
  EXPECT_TRUE(pace.ends_epoch(8, 2) && !pace.ends_epoch(4, 2) && !pace.ends_epoch(5));
  EXPECT_FALSE(Pace::of_synthetic({.batch_size = 1'281'167}, 1).ends_epoch(1));
}

TEST(BadImages, AFewAtTheStartAreNotTooMany) {
  EXPECT_FALSE(too_many_bad(8, 8, 1'000'000, 10));
  EXPECT_TRUE(too_many_bad(101, 104, 1'000'000, 10));
  EXPECT_FALSE(too_many_bad(4, 8, 40, 10));
  EXPECT_TRUE(too_many_bad(5, 8, 40, 10));
  EXPECT_TRUE(too_many_bad(1, 8, 1'000'000, 0));
}

}  // namespace
}  // namespace clusterctl::trainer

// Keeps our threads busy, for ThreadSanitizer to watch.
#include <ATen/ops/full.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "common/async/group.hpp"
#include "common/folders/image_folder.hpp"
#include "common/folders/log_folder.hpp"
#include "tests/support/tree.hpp"
#include "trainer/checkpoint/saver.hpp"
#include "trainer/checkpoint/whole_file.hpp"
#include "trainer/collective/call_queue.hpp"
#include "trainer/collective/lone_world.hpp"
#include "trainer/collective/watchdog.hpp"
#include "trainer/data/loader.hpp"

namespace clusterctl::trainer {
namespace {

Task<> add_from_a_thread(int number, int& sum) {
  const auto result = std::make_shared<int>();
  const std::function<void()> work = [result, number] { *result = number; };
  co_await run_blocking(work);
  sum += *result;
}

Task<int> sum_of_threads(int count) {
  int sum = 0;
  TaskGroup adders;
  for (int i = 1; i <= count; ++i) {
    int never = 0;
    TaskGroup abandoned;
    abandoned.spawn(add_from_a_thread(i, never));
    adders.spawn(add_from_a_thread(i, sum));
  }
  co_await adders.join();
  co_return sum;
}

TEST(Threads, OfTheLoopWakeTheirCallerUnlessItHasGone) {
  EXPECT_EQ(run_to_end(sum_of_threads(100)), 5050);
}

TEST(Threads, ListEachClassOnce) {
  const Tree tree({});
  for (int i = 0; i < 120; ++i) tree.write(format_text("train/{}/{}.jpg", i % 40, i), "x");
  const ImageFolder folder = list_image_folder(tree.path(), FileSizes::read);
  ASSERT_EQ(folder.train.classes.size(), 40);
  for (const ImageClass& one : folder.train.classes) EXPECT_EQ(one.files.size(), 3);
}

TEST(Threads, OfALoaderFillEachPlaceOfEachBatchInOrder) {
  constexpr int64_t places = 8;
  const auto read = [](int64_t batch, int64_t place, std::span<uint8_t> pixels) {
    std::ranges::fill(pixels, batch);
    return Sample{batch * places + place};
  };
  Loader loader({read}, {places, 2}, {4, 60s});
  for (int64_t number = 0; number < 200; ++number) {
    const Batch batch = loader.take();
    for (int64_t place = 0; place < places; ++place) {
      ASSERT_EQ(batch.labels.data_ptr<int64_t>()[place], number * places + place);
      ASSERT_EQ(batch.images.data_ptr<uint8_t>()[place * 12], number);
    }
  }
}

TEST(Threads, OfACallQueueKeepTheOrderAndStopAtAFailure) {
  CallQueue queue;
  int done = 0;
  for (int call = 0; call < 1000; ++call) {
    queue.start([&done, call] { EXPECT_EQ(done++, call); });
    if (call % 7 != 0) continue;
    ASSERT_TRUE(queue.wait(60s));
    ASSERT_EQ(done, call + 1);
  }
  queue.start([] { throw Failure("a peer is gone"); });
  queue.start([&done] { ++done; });
  EXPECT_THROW(std::ignore = queue.wait(60s), Failure);
  EXPECT_EQ(done, 1000);
}

TEST(Threads, OfACallQueueAreLeftBehindWhenACallHangs) {
  std::promise<void> release;
  const auto ended = std::make_shared<std::promise<void>>();
  const std::future<void> end = ended->get_future();
  {
    CallQueue queue;
    std::promise<void> begun;
    queue.start([&begun, ended, released = release.get_future().share()] {
      begun.set_value();
      released.wait();
      ended->set_value();
    });
    begun.get_future().wait();
    EXPECT_FALSE(queue.wait(10ms));
  }
  release.set_value();
  EXPECT_EQ(end.wait_for(60s), std::future_status::ready);
}

TEST(Threads, OfASaverWriteTheLastCheckpointWhateverTheyLeftOut) {
  constexpr int64_t last_step = 200;
  const Tree tree({});
  LoneWorld world;
  Saver saver({.log_folder = tree.path(), .wait_limit = 60s}, world);
  for (int64_t step = 1; step <= last_step; ++step) {
    saver.start(step, /*needed=*/step % 20 == 0, [step] {
      return Snapshot{{.step = step}, {{"weight", at::full({4}, step, at::kFloat)}}};
    });
  }
  ASSERT_EQ(saver.finish(), 1);
  const auto generations = list_generations(copy_folder(tree.path(), saver.run(), 0));
  ASSERT_EQ(generations.size(), 2);
  const std::string content = read_whole_file(generations.front().path / weights_name);
  EXPECT_EQ(tensor_of(parse_safetensors(content).tensors.at("weight"))[3].item<float>(), last_step);
}

void keep_arming() {
  {
    Watchdog watchdog(2s, Failure("it barked"));
    for (const Deadline end = after(600ms); Clock::now() < end;) {
      watchdog.arm();
      watchdog.disarm();
    }
  }
  exit_now(0);
}

TEST(ThreadsDeathTest, AWatchdogThatIsArmedAgainAndAgainStaysQuiet) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(keep_arming(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace clusterctl::trainer

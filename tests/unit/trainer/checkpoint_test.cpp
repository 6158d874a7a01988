#include <gmock/gmock.h>

#include "common/safetensors/checksum.hpp"
#include "trainer/checkpoint/position.hpp"
#include "trainer/checkpoint/safetensors.hpp"
#include "trainer/checkpoint/whole_file.hpp"
#include "trainer/data/loader.hpp"
#include "trainer/loop/batch_limit.hpp"

namespace clusterctl::trainer {
namespace {

using namespace std::chrono_literals;

using testing::HasSubstr;
using testing::ThrowsMessage;

const std::string sample_path = "tests/samples/checkpoint-1.safetensors";

TEST(Checkpoint, OfFormat1OpensWhole) {
  const std::string content = read_whole_file(sample_path);
  ASSERT_TRUE(checksum_holds(content));
  const TensorTable table = parse_safetensors(content);
  const Position expected{120,   -3, 32,  64,     1000,    7.5,    1440,
                          32768, 17, 112, 0.8125, 0.96875, 0.84375};
  EXPECT_EQ(position_of(table.metadata), expected);
  EXPECT_EQ(position_of(metadata_of(expected)), expected);
  EXPECT_EQ(tensor_of(table.tensors.at("fc.weight"))[1][2].item<float>(), 5);
  EXPECT_EQ(tensor_of(table.tensors.at("bn1.num_batches_tracked")).item<int>(), 120);
}

TEST(Checkpoint, AnyChangedOrMissingByteBreaksTheChecksumAndCrashesNoReader) {
  const std::string content = read_whole_file(sample_path);
  for (std::size_t at = 0; at < content.size(); ++at) {
    for (const unsigned bit : {1U, 8U, 128U}) {
      std::string changed = content;
      changed[at] = static_cast<char>(changed[at] ^ bit);
      EXPECT_FALSE(checksum_holds(changed)) << at;
      try {
        for (const auto& [name, entry] : parse_safetensors(changed).tensors) tensor_of(entry);
      } catch (const Error& error) {
        EXPECT_FALSE(error.fix().empty());
      }
    }
    EXPECT_FALSE(checksum_holds(content.substr(0, at))) << at;
    EXPECT_THROW(parse_safetensors(content.substr(0, at)), Error) << at;
  }
}

TEST(Checkpoint, OfALaterFormatIsRefused) {
  TensorMetadata metadata = metadata_of({});
  metadata["checkpoint_format"] = "2";
  EXPECT_THAT([&] { position_of(metadata); }, ThrowsMessage<Error>(HasSubstr("format 2")));
}

TEST(BatchLimit, KnowsEachWayThatAFullGpuIsWorded) {
  for (const char* error :
       {"CUDA out of memory. Tried to allocate 2.00 GiB", "CUDA error: out of memory",
        "GET was unable to find an engine to execute this computation",
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate"}) {
    EXPECT_TRUE(means_out_of_memory(error)) << error;
  }
  EXPECT_FALSE(means_out_of_memory("CUDA error: an illegal memory access was encountered"));
}

TEST(BatchLimit, FindsTheLargestInFewTrialsThatAreNeverFarTooLarge) {
  for (const std::int64_t most : {2, 3, 63, 70, 500, 65536}) {
    for (std::int64_t limit = 0; limit < 1500; ++limit) {
      int trials = 0;
      const std::int64_t found = largest_that_fits(most, [&](std::int64_t size) {
        EXPECT_LE(size, std::min(most, std::max<std::int64_t>(2, 2 * limit)));
        return ++trials, size <= limit;
      });
      const std::int64_t best = std::min(most, limit);
      ASSERT_EQ(found, best < 2 ? 0 : best > 64 ? best / 8 * 8 : best) << most << " " << limit;
      EXPECT_LE(trials, 20);
    }
  }
}

TEST(Loader, KeepsMoreReadsInFlightWhileTheyWaitForStorage) {
  const auto max_in_flight = [](int max_threads) {
    std::mutex mutex;
    int now = 0;
    int most = 0;
    const auto read = [&](std::int64_t, std::int64_t, std::span<std::uint8_t>) {
      std::unique_lock lock(mutex);
      most = std::max(most, ++now);
      lock.unlock();
      std::this_thread::sleep_for(10ms);
      lock.lock();
      --now;
      return Sample{};
    };
    {
      Loader loader({read}, {4, 1}, {2, 60s, max_threads});
      for (int batch = 0; batch < 24; ++batch) loader.take();
    }
    return most;
  };
  EXPECT_EQ(max_in_flight(2), 2);
  EXPECT_GT(max_in_flight(32), 8);
}

TEST(Loader, GivesUpOnAReadThatHangsAndPassesOnOneThatThrows) {
  using namespace std::chrono_literals;
  const auto hang = [](auto...) { return std::this_thread::sleep_for(1h), Sample(); };
  EXPECT_THAT([&] { Loader({hang}, {1, 1}, {1, 50ms}).take(); },
              ThrowsMessage<Error>(HasSubstr("took more than")));
  const auto fail = [](auto...) -> Sample { throw Error("no disk"); };
  EXPECT_THAT([&] { Loader({fail}, {4, 1}, {3, 60s}).take(); },
              ThrowsMessage<Error>(HasSubstr("no disk")));
}

}  // namespace
}  // namespace clusterctl::trainer

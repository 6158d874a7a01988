#include "common/os/cache.hpp"

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>

#include "common/os/files.hpp"
#include "tests/support/tree.hpp"

namespace clusterctl {
namespace {

namespace fs = std::filesystem;

TEST(AtomicFile, OfTwoWritersEachIsWholeEvenUnderTheLongestName) {
  const Tree tree({});
  const std::string path = tree.at(std::string(255, 'n'));
  AtomicFile first(path, AtomicFile::for_owner);
  AtomicFile second(path, AtomicFile::for_owner);
  first.append("the first");
  second.append("second");
  first.commit();
  EXPECT_EQ(read_file(path), "the first");
  second.commit();
  EXPECT_EQ(read_file(path), "second");
}

TEST(Cache, LosesOnlyTheScratchThatIsOldAndHeldByNobody) {
  const Tree cache({{"clusterctl/weights/.scratch/old/body", "half"},
                    {"clusterctl/weights/.scratch/recent/body", "half"},
                    {"clusterctl/weights/timm/main.safetensors", "whole"}});
  ::setenv("XDG_CACHE_HOME", cache.path().c_str(), 1);
  const TemporaryFolder held(scratch_in_cache("weights"));
  const std::string weights = cache_folder("weights");
  for (const auto& path : {held.path(), weights + "/.scratch/old", weights + "/timm"})
    fs::last_write_time(path, fs::file_time_type::clock::now() - std::chrono::hours(25));

  scratch_in_cache("weights");
  ::unsetenv("XDG_CACHE_HOME");
  EXPECT_THAT(files_below(weights),
              testing::ElementsAre(".scratch/recent/body", "timm/main.safetensors"));
  EXPECT_TRUE(is_folder(held.path()));
}

}  // namespace
}  // namespace clusterctl

#include <gmock/gmock.h>

#include "agent/container/command_line.hpp"
#include "common/model/channel_requests.hpp"
#include "common/text/error.hpp"

namespace clusterctl {
namespace {

using testing::Contains;
using testing::IsSupersetOf;
using testing::Not;

TEST(Container, EachEngineIsAskedForGpusInItsOwnWords) {
  ContainerSpec spec{.image = "app", .devices = {"/dev/infiniband/uverbs0"}, .role = {"runner"}};
  EXPECT_THAT(run_arguments(spec), Not(Contains("--gpus=all")));
  spec.with_gpus = true;
  EXPECT_THAT(run_arguments(spec), IsSupersetOf({"--gpus=all", "--device=/dev/infiniband/uverbs0",
                                                 "--ulimit=memlock=-1:-1"}));
  spec.is_podman = true;
  EXPECT_THAT(run_arguments(spec), Contains("--device=nvidia.com/gpu=all"));
}

TEST(Container, TheLaterMountOfAPlaceWinsAndAColonIsRefused) {
  const Strings arguments = run_arguments({.mounts = {{"/a", "/in"}, {"/b", "/in", true}}});
  EXPECT_THAT(arguments, Contains("--volume=/b:/in:ro"));
  EXPECT_THAT(arguments, Not(Contains("--volume=/a:/in")));
  EXPECT_THROW(run_arguments({.mounts = {{"/a:/etc", "/in"}}}), Error);
}

}  // namespace
}  // namespace clusterctl

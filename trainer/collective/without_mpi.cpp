// In a build without MPI the world is this process.
#include "trainer/collective/lone_world.hpp"

namespace clusterctl::trainer {

std::unique_ptr<World> join_world(Seconds /*timeout*/) {
  return std::make_unique<LoneWorld>();
}

}  // namespace clusterctl::trainer

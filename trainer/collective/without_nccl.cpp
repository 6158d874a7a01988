// A build without CUDA refuses GPUs.
#include "trainer/collective/collective.hpp"

namespace clusterctl::trainer {
namespace {

Failure no_cuda() {
  return Failure("this trainer was built without CUDA",
                 "use the trainer that `./dev build-cuda` builds, or train on CPUs");
}

}  // namespace

c10::Device claim_gpu(int /*local_rank*/) {
  throw no_cuda();
}

std::unique_ptr<Collective> connect_gpus(World& /*world*/, c10::Device /*gpu*/, Seconds /*timeout*/,
                                         bool /*hierarchical*/) {
  throw no_cuda();
}

}  // namespace clusterctl::trainer

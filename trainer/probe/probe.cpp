#include "trainer/probe/probe.hpp"

#include <ATen/Parallel.h>

#include <charconv>

#include "trainer/loop/environment.hpp"
#include "trainer/probe/measures.hpp"

namespace clusterctl::trainer {
namespace {

constexpr Seconds timeout(90);

void tell(const char* name, double value) {
  say(std::string("@probe ") + name + " " + std::to_string(static_cast<std::int64_t>(value)));
}

std::int64_t measure_device(World& world, c10::Device device, std::int64_t mebibytes) {
  // In turn, because GPUs share their links to the host.
  for (int rank = 0; !device.is_cpu() && rank < world.size(); ++rank) {
    if (rank == world.rank()) tell("copy", copy_to_gpu(device));
    world.from_each_rank(0);
  }
  // All at once, as in a job, which is when power and cooling fall short.
  const Measure product = multiply_matrices(device, Seconds(device.is_cpu() ? 0.4 : 5));
  tell("flops", product.per_second);
  return product.wrong + test_memory(device, mebibytes);
}

}  // namespace

void probe(const std::vector<std::string_view>& arguments) {
  std::int64_t mebibytes = -1;
  if (arguments.size() == 2) std::from_chars(arguments[1].begin(), arguments[1].end(), mebibytes);
  if (mebibytes < 0 || (arguments[0] != "cpu" && arguments[0] != "cuda")) {
    throw Failure("probe takes cpu or cuda, and the MiB to test", "run clusterctl check --deep",
                  FailureClass::usage);
  }
  const std::unique_ptr<World> world = join_world(timeout);
  at::set_num_threads(threads_per_rank());
  const c10::Device device = arguments[0] == "cpu" ? at::kCPU : claim_gpu(local_rank());
  // Before the memory is filled, so that NCCL finds room.
  const std::unique_ptr<Collective> collective =
      device.is_cpu() ? connect_cpus(*world) : connect_gpus(*world, device, timeout, false);
  std::int64_t wrong = 0;
  if (world->size() > 1) {
    const Measure sum = reduce_among_all(*world, *collective, device);
    tell("bus", sum.per_second);
    wrong += sum.wrong;
  }
  if (mebibytes > 0) wrong += measure_device(*world, device, mebibytes);
  tell("wrong", static_cast<double>(wrong));
  collective->close();
  world->leave();
  exit_now(0);
}

}  // namespace clusterctl::trainer

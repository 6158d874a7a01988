#include <algorithm>
#include <iostream>
#include <vector>

#include "trainer/collective/failure.hpp"
#include "trainer/loop/train.hpp"

namespace clusterctl::trainer {
namespace {

// LibTorch's messages go on with a stack trace.
Failure explain(const std::exception& error) {
  const std::string_view text = error.what();
  const std::string cause(text.substr(0, text.find('\n')));
  const bool out_of_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
                             cause.find("out of memory") != std::string::npos ||
                             cause.find("allocate memory") != std::string::npos;
  return Failure(cause, out_of_memory ? "lower --batch-size or --image-size" : "");
}

[[noreturn]] void run(const std::vector<std::string_view>& arguments) {
  if (std::ranges::count(arguments, "--help") + std::ranges::count(arguments, "-h") > 0) {
    std::cout << usage();
    exit_now(0);
  }
  // Declared out here, so that an exception does not destroy them.
  std::unique_ptr<World> world;
  std::optional<Replica> replica;
  try {
    const Options options = parse_options(arguments);
    world = start_joining_world(Seconds(options.collective_timeout_seconds));
    replica.emplace(options);
    train(options, *world, *replica);
  } catch (const Failure& failure) {
    exit_with(failure);
  } catch (const std::exception& error) {
    exit_with(explain(error));
  }
  exit_now(0);
}

}  // namespace
}  // namespace clusterctl::trainer

int main(int argc, char** argv) {
  clusterctl::trainer::run({argv + 1, argv + argc});
}

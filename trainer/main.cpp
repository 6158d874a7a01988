#include <algorithm>
#include <iostream>
#include <vector>

#include "trainer/collective/failure.hpp"
#include "trainer/loop/train.hpp"

namespace clusterctl::trainer {
namespace {

Failure explain(const std::exception& error) {
  const std::string smaller_steps = "lower --batch-size or --image-size";
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) {
    return Failure("out of memory", smaller_steps);
  }
  // LibTorch's messages go on with a stack trace.
  const std::string_view text = error.what();
  const std::string cause(text.substr(0, text.find('\n')));
  return Failure(cause, cause.find("out of memory") != std::string::npos ? smaller_steps : "");
}

[[noreturn]] void run(const std::vector<std::string_view>& arguments) {
  if (std::ranges::count(arguments, "--help") + std::ranges::count(arguments, "-h") > 0) {
    std::cout << usage();
    exit_now(0);
  }
  // Declared out here, so that an exception frees nothing that an exchange may be writing to.
  std::unique_ptr<World> world;
  Replica replica;
  try {
    const Options options = parse_options(arguments);
    world = join_world(Seconds(options.collective_timeout_seconds));
    train(options, *world, replica);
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

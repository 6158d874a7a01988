#include <algorithm>
#include <csignal>
#include <cstdio>
#include <exception>
#include <iostream>
#include <vector>

#include "trainer/collective/failure.hpp"
#include "trainer/loop/batch_limit.hpp"
#include "trainer/loop/train.hpp"
#include "trainer/probe/probe.hpp"

namespace clusterctl::trainer {
namespace {

Failure explain(const std::exception_ptr& thrown) {
  const std::string smaller_steps = "lower --batch-size or --image-size";
  try {
    std::rethrow_exception(thrown);
  } catch (const Failure& failure) {
    return failure;
  } catch (const Error& error) {
    return Failure(error.what(), error.fix());
  } catch (const std::bad_alloc&) {
    return Failure("out of memory", smaller_steps);
  } catch (const std::exception& error) {
    // LibTorch's messages go on with a stack trace.
    const std::string_view text = error.what();
    const std::string cause(text.substr(0, text.find('\n')));
    return Failure(cause, means_out_of_memory(cause) ? smaller_steps : "");
  }
}

[[noreturn]] void run(const std::vector<std::string_view>& arguments) {
  if (std::ranges::count(arguments, "--help") + std::ranges::count(arguments, "-h") > 0) {
    std::cout << usage();
    exit_now(0);
  }
  // An exception that nothing catches unwinds no stack. So it frees nothing that an exchange may
  // be writing to, and waits for no thread that hangs.
  std::set_terminate([] {
    if (const auto thrown = std::current_exception()) exit_with(explain(thrown));
    std::abort();
  });
  // NCCL prints its warnings here, and a rank that is killed would lose what was buffered.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size then fails one write, not the run.
  // Open MPI writes to a dead peer's socket with writev, and the victim would pass for the culprit.
  std::signal(SIGPIPE, SIG_IGN);
  if (!arguments.empty() && arguments[0] == "probe")
    probe({arguments.begin() + 1, arguments.end()});
  train(parse_options(arguments));
}

}  // namespace
}  // namespace clusterctl::trainer

int main(int argc, char** argv) {
  clusterctl::trainer::run({argv + 1, argv + argc});
}

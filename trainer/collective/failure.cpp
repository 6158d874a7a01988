#include "trainer/collective/failure.hpp"

#include <cstdlib>
#include <iostream>

namespace clusterctl::trainer {

void exit_now(int status) {
  std::cout.flush();
  std::_Exit(status);
}

void say(const std::string& line) {
  std::cout << line + '\n' << std::flush;
}

void exit_with(const Failure& failure) {
  std::string message = "error: " + std::string(failure.what()) + '\n';
  if (!failure.fix().empty()) message += "fix: " + failure.fix() + '\n';
  std::cerr << message;
  exit_now(static_cast<int>(failure.failure_class()));
}

}  // namespace clusterctl::trainer

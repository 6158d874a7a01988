#pragma once

#include <string>
#include <utility>

#include "common/text/error.hpp"

namespace clusterctl::trainer {

// Whose fault a failure is. The value is the exit status, from which the launcher tells the rank
// that caused a job's end from its victims. A plain Error is this rank's.
enum class FailureClass { this_rank = 1, usage = 2, peer = 75 };

class Failure : public Error {
public:
  explicit Failure(const std::string& cause, std::string fix = {},
                   FailureClass failure_class = FailureClass::this_rank)
      : Error(cause, std::move(fix)), failure_class_(failure_class) {}

  FailureClass failure_class() const { return failure_class_; }

private:
  FailureClass failure_class_;
};

// These run no destructors: after a failure an exchange may still be writing to the tensors, and
// after a success unloading LibTorch would only take time.
[[noreturn]] void exit_now(int status);
[[noreturn]] void exit_with(const Failure& failure);

// Prints in one piece, so that other threads' lines cannot cut into it.
void say(const std::string& line);

}  // namespace clusterctl::trainer

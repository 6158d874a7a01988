#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace clusterctl::trainer {

// Whose fault a failure is. The value is the exit status, from which the launcher tells the rank
// that caused a job's end from its victims.
enum class Blame { this_rank = 1, usage = 2, peer = 75 };

class Failure : public std::runtime_error {
public:
  explicit Failure(const std::string& cause, std::string fix = {}, Blame blame = Blame::this_rank)
      : std::runtime_error(cause), fix_(std::move(fix)), blame_(blame) {}

  const std::string& fix() const { return fix_; }  // Empty when none is known.
  Blame blame() const { return blame_; }

private:
  std::string fix_;
  Blame blame_;
};

// These run no destructors: after a failure an exchange may still be writing to the tensors, and
// after a success unloading LibTorch would only take time.
[[noreturn]] void exit_now(int status);
[[noreturn]] void exit_with(const Failure& failure);

}  // namespace clusterctl::trainer

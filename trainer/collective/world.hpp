#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <span>
#include <sstream>
#include <string_view>

#include "trainer/collective/failure.hpp"

namespace clusterctl::trainer {

using Seconds = std::chrono::duration<double>;

// The ranks of a job, and their exchanges of host memory. Every rank starts the same exchanges in
// the same order; they run in the background, and their memory must last until `wait` returns.
class World {
public:
  virtual ~World() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  virtual void start_sum(std::span<float> values) = 0;
  virtual void start_broadcast(std::span<std::byte> bytes) = 0;  // From rank 0.
  virtual void wait() = 0;

  // Ends a job that went well. A rank that fails just exits.
  virtual void leave() = 0;

  template <typename Plain>
  Plain from_rank_zero(Plain value) {
    start_broadcast(std::as_writable_bytes(std::span(&value, 1)));
    wait();
    return value;
  }
};

// Call it before other threads exist: MPI_Init changes the environment, which crashes a thread that
// is reading it. Neither this nor any `wait` lasts longer than `timeout`.
std::unique_ptr<World> join_world(Seconds timeout);

inline Failure peers_timed_out(std::string_view library, Seconds timeout) {
  std::ostringstream cause;
  cause << "the other ranks did not answer through " << library << " within " << timeout.count()
        << " s";
  return Failure(cause.str(),
                 "look for a rank that died or hangs; if one is only slow, raise "
                 "--collective-timeout",
                 Blame::peer);
}

}  // namespace clusterctl::trainer

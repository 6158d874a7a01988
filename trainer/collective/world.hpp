#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "trainer/collective/failure.hpp"

namespace clusterctl::trainer {

class Timeline;

using Seconds = std::chrono::duration<double>;

// A rank's place among the hosts, which are numbered in the order of their lowest ranks.
struct SlotContext {
  int host = 0;
  int hosts = 1;
  int local_rank = 0;
  int local_ranks = 1;

  bool leads_host() const { return local_rank == 0; }
};

enum class Precision { fp32, bf16, fp16 };
constexpr auto enum_names(Precision) {
  return std::to_array<std::string_view>({"fp32", "bf16", "fp16"});
}

// Floating-point numbers in host memory.
struct Numbers {
  std::span<std::byte> bytes;
  Precision precision = Precision::fp32;
};

struct SumOptions {
  // Sum inside each host, then between the hosts' leaders, and pass the result back.
  bool hierarchical = false;
  Timeline* timeline = nullptr;  // If given, the sum appears there under `name`.
  std::string name;
};

// What the timeline calls the three phases of a hierarchical sum.
inline constexpr const char* sum_inside_host = "reduce inside the host";
inline constexpr const char* sum_between_hosts = "all-reduce between hosts";
inline constexpr const char* spread_inside_host = "broadcast inside the host";

// The ranks of a job, and their exchanges of host memory. Every rank starts the same exchanges in
// the same order; they run in the background, and their memory must last until `wait` returns.
class World {
public:
  virtual ~World() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  virtual SlotContext slot() const = 0;

  virtual void start_sum(Numbers values, SumOptions options) = 0;
  virtual void start_broadcast(std::span<std::byte> bytes, int from) = 0;
  // `all` has an equal part for each rank, of which each has filled its own.
  virtual void start_gather(std::span<std::byte> all) = 0;
  virtual void wait() = 0;

  // Ends a job that went well. A rank that fails just exits.
  virtual void leave() = 0;

  template <typename Plain>
  Plain from_rank_zero(Plain value) {
    start_broadcast(std::as_writable_bytes(std::span(&value, 1)), 0);
    wait();
    return value;
  }

  template <typename Plain>
  std::vector<Plain> from_each_rank(const Plain& value) {
    std::vector<Plain> values(size(), value);
    start_gather(std::as_writable_bytes(std::span(values)));
    wait();
    return values;
  }

  // Gives every rank the text of rank `from`.
  void share(std::string& text, int from) {
    std::uint64_t length = text.size();
    start_broadcast(std::as_writable_bytes(std::span(&length, 1)), from);
    wait();
    text.resize(length);
    start_broadcast(std::as_writable_bytes(std::span(text)), from);
    wait();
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
                 FailureClass::peer);
}

}  // namespace clusterctl::trainer

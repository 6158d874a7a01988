#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>

namespace clusterctl::trainer {

// SplitMix64, seeded from several numbers. Each image draws from one of its own, so no draw depends
// on threads or on where a run was resumed. The standard distributions differ between libraries.
class Random {
public:
  Random(std::initializer_list<std::uint64_t> seeds) {
    for (const std::uint64_t seed : seeds) state_ = next() ^ seed;
  }

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31U);
  }

  // From 0 to `count` - 1.
  template <typename Integer>
  Integer below(Integer count) {
    return static_cast<Integer>(next() % static_cast<std::uint64_t>(count));
  }

  double between(double least, double most) {
    return least + (most - least) * std::ldexp(static_cast<double>(next() >> 11U), -53);
  }

private:
  std::uint64_t state_ = 0;
};

}  // namespace clusterctl::trainer

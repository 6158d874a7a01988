#include "trainer/data/order.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "trainer/data/random.hpp"

namespace clusterctl::trainer {

// A Feistel network permutes the numbers of some width. Applying it again until the result is in
// range permutes those in range, with no table to build or store for each epoch.
std::int64_t shuffled(std::int64_t position, std::int64_t count, std::uint64_t key) {
  constexpr std::uint64_t rounds = 6;
  const auto limit = static_cast<std::uint64_t>(count);
  const unsigned half_bits = std::max(4U, static_cast<unsigned>(std::bit_width(limit) + 1) / 2);
  const std::uint64_t half_mask = (std::uint64_t{1} << half_bits) - 1;
  auto number = static_cast<std::uint64_t>(position);
  do {
    std::uint64_t high = number >> half_bits;
    std::uint64_t low = number & half_mask;
    for (std::uint64_t round = 0; round < rounds; ++round) {
      high = std::exchange(low, high ^ (Random{key, round, low}.next() & half_mask));
    }
    number = high << half_bits | low;
  } while (number >= limit);
  return static_cast<std::int64_t>(number);
}

}  // namespace clusterctl::trainer

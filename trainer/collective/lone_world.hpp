#pragma once

#include "trainer/collective/world.hpp"

namespace clusterctl::trainer {

// This process alone, for which every exchange is already complete.
class LoneWorld final : public World {
public:
  int rank() const override { return 0; }
  int size() const override { return 1; }
  SlotContext slot() const override { return {}; }
  void start_sum(Numbers /*values*/, SumOptions /*options*/) override {}
  void start_broadcast(std::span<std::byte> /*bytes*/, int /*from*/) override {}
  void start_gather(std::span<std::byte> /*all*/) override {}
  void wait() override {}
  void leave() override {}
};

}  // namespace clusterctl::trainer

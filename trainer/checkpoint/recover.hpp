#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "trainer/checkpoint/position.hpp"
#include "trainer/collective/world.hpp"

namespace clusterctl::trainer {

struct Checkpoint {
  Position position;
  std::string weights;  // The content of its two files.
  std::string optimizer;
  bool is_on_this_host = false;
};

// Gives every rank the newest valid checkpoint of that run that any host has. Nothing when there is
// none at all. If all are damaged it throws, because starting from scratch would overwrite them.
std::optional<Checkpoint> recover_checkpoint(World& world, const std::filesystem::path& log_folder,
                                             std::int64_t run);

}  // namespace clusterctl::trainer

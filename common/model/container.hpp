#pragma once

#include <chrono>

#include "common/text/strings.hpp"

namespace clusterctl {

// What each limit on a start grows by. Mounting GPUs, or copying an image's layers, is slow.
inline constexpr std::chrono::milliseconds container_start = std::chrono::minutes(2);

// In a container. Paths may be relative to the host's home.
struct Mount {
  static constexpr bool is_stored = true;
  std::string source;
  std::string target;
  bool is_read_only = false;
  bool is_made = false;  // Where it is missing.
};

struct ContainerRequest {
  std::string image;
  std::vector<Mount> mounts;
  bool with_gpus = false;
  Strings bundles;  // Their ids.
};

}  // namespace clusterctl

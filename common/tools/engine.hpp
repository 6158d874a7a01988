// docker or podman. Each of these throws Error.
#pragma once

#include "common/model/image_requests.hpp"
#include "common/tools/tool.hpp"

namespace clusterctl {

inline constexpr Duration engine_limit = 2min;

struct Engine {
  Tool tool;
  bool is_podman = false;
};

// The one that $CLUSTERCTL_ENGINE names, or else docker if its daemon answers, or else podman.
Task<Engine> find_engine();

// The same under both engines. Empty when this machine lacks the image.
Task<std::string> image_id(Engine engine, std::string image);

// A hash of its layers and settings, which all engines and image stores agree on.
Task<std::string> image_content(Engine engine, std::string image);
// Those under which it may be known in the registry of that name.
Task<Strings> image_digests(Engine engine, std::string image);
// "a.b:5000/name" of "a.b:5000/name:tag@sha256:...".
std::string repository_of(std::string_view image);

// Empty for Docker Hub's short names.
std::string registry_of(std::string_view image);

}  // namespace clusterctl

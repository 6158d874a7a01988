// Images on this machine. The engine's own output goes to standard error. Each throws Error.
#pragma once

#include "common/tools/engine.hpp"

namespace clusterctl {

struct ImageSpec {
  std::string image;
  std::string context;  // Empty for our runtime.
  std::string dockerfile;
  std::string base;
  std::string runtime;  // "cpu", "cuda", or empty for the best that was built.
  Strings build_arguments;
  std::string destination;  // A full name, or "ecr:REPOSITORY[:TAG]".
  RegistryLogin login;      // The registry may be left empty.
  Variables aws_settings;
};

// Returns the image's id.
Task<std::string> build_image(ImageSpec spec);
// Returns its name in the registry.
Task<std::string> push_image(ImageSpec spec);

// Returns its id. Throws InputError when this machine lacks it.
Task<std::string> require_image(Engine engine, std::string image);

}  // namespace clusterctl

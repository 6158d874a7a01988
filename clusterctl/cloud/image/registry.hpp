// Logins to registries. Each of these throws Error.
#pragma once

#include "common/tools/engine.hpp"

namespace clusterctl {

// The region of "ACCOUNT.dkr.ecr.REGION.amazonaws.com"; empty for any other registry.
std::string ecr_region(std::string_view registry);

// One that lasts 12 hours, if the image is in ECR.
Task<std::optional<RegistryLogin>> ecr_login(std::string image, Variables aws_settings);

// Makes the repository if it is missing, and returns its address. `registry` may be empty for the
// account's own.
Task<std::string> ensure_repository(std::string registry, std::string name, Variables aws_settings);

}  // namespace clusterctl

// The facts of an environment that lies inside an image.
#pragma once

#include "common/async/loop.hpp"
#include "common/model/facts_requests.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// Runs the agent there in this role, which calls `print_inspection`.
inline constexpr std::string_view inspection_role = "inspect";

Task<EnvironmentFacts> inspect_image(GatherFacts request);
Task<> print_inspection(std::string request_json);

}  // namespace clusterctl

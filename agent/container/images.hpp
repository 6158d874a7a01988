// This host's images. Each of these throws Error.
#pragma once

#include "common/async/loop.hpp"
#include "common/model/image_requests.hpp"

namespace clusterctl {

Task<> pull_image(PullImage request);
Task<ImageDigest> resolve_image(PullImage request);
Task<ImagePlace> locate_image(std::string image);
Task<> load_image(LoadImage request);
void remove_image_archive(const std::string& archive);

}  // namespace clusterctl

#pragma once

#include "common/text/strings.hpp"

namespace clusterctl {

// The images that its FROM lines name, with its ARGs filled in, and without its own stages.
Strings base_images(std::string_view dockerfile, const Variables& build_arguments);

// Lays a runtime's folder, as the context, over `base`.
std::string runtime_dockerfile(const std::string& base);

}  // namespace clusterctl

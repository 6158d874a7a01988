// What --verbose shows: each step of reaching a host, with its time.
#pragma once

#include <string_view>

namespace clusterctl {

void enable_trace();
void trace(std::string_view host, std::string_view message);

}  // namespace clusterctl

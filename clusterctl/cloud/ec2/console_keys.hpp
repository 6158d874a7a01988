// cloud-init prints an instance's host keys on its console, which only the account can read.
#pragma once

#include "common/async/loop.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// By instance, each as SSH sends it. Leaves out those that have shown none within the limit.
Task<std::map<std::string, Strings>> read_console_keys(Variables aws_settings, Strings instances,
                                                       Duration limit);

}  // namespace clusterctl

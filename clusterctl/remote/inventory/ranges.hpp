// Host ranges, such as "node[01-07,09]".
#pragma once

#include "common/text/strings.hpp"

namespace clusterctl {

// Expands a comma-separated list, in order. Brackets take pdsh's 1-8, ClusterShell's 1-8/2 and
// Ansible's 1:8, 1:8:2 and a:f; those around an IPv6 address stay. Throws InputError.
Strings expand_ranges(std::string_view list);

// The shortest list that we can find that expands to the same names.
std::string fold_names(const Strings& names);

// 0, 1, 2 and 5 give "0-2,5".
std::string fold_numbers(const std::vector<int>& numbers);

}  // namespace clusterctl

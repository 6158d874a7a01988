// What a playbook knows of the host that it is running on.
#pragma once

#include "clusterctl/ops/playbook/playbook.hpp"

namespace clusterctl {

Strings fact_names();
// Whether it takes nvidia-smi to know it.
bool is_gpu_fact(const std::string& name);

// The facts of `hosts[index]`, and then the playbook's variables.
void fill_values(Values& values, const Playbook& playbook, const OsFacts& os_facts,
                 const Strings& hosts, size_t index);

}  // namespace clusterctl

// The files on this machine that steps name. All throws InputError.
#pragma once

#include "clusterctl/ops/playbook/playbook.hpp"

namespace clusterctl {

// From the playbook's own folder. It must exist.
std::string locate_file(const Playbook& playbook, const Field& field, const Values& values);

Template read_template(const Playbook& playbook, const std::string& path);
Strings read_public_keys(const std::string& path);

}  // namespace clusterctl

// The hostfile of a provisioned fleet. Its first line says whose it is, and no other file is
// touched.
#pragma once

#include "clusterctl/cloud/ec2/resources.hpp"

namespace clusterctl {

// Throws InputError if another file is in the way, or none can be written.
void require_free_hostfile(const std::string& path, const Ec2Fleet& fleet);
void write_fleet_hostfile(const std::string& path, const Ec2Fleet& fleet,
                          const std::vector<Host>& hosts);
// Empty unless that is the hostfile of a fleet of this name.
std::string region_in_hostfile(const std::string& path, const std::string& name);
void remove_fleet_hostfile(const std::string& path, const Ec2Fleet& fleet);

}  // namespace clusterctl

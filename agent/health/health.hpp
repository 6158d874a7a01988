// Each reader takes a root folder, which is empty for this machine.
#pragma once

#include "common/async/loop.hpp"
#include "common/model/facts_requests.hpp"
#include "common/model/measure_requests.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

Task<HostHealth> gather_health(GatherFacts request);
Task<PrivilegedFacts> gather_privileged();
Task<Load> sample_load(SampleLoad request);

std::vector<RdmaPort> read_rdma_ports(const std::string& root);
// `health` must have its ports.
Software read_software(const std::string& root, const HostHealth& health,
                       const Variables& variables);
void read_system(const std::string& root, HostHealth& health);
void read_own_limits(HostHealth& health);
Task<> read_processes(std::string root, HostHealth& health);
// A mount that does not answer within `limit` is hung.
Task<> read_storage(std::string root, Duration limit, HostHealth& health);

// From any of dmesg's formats, /dev/kmsg's or the journal's.
std::vector<KernelLine> pick_kernel_lines(std::string_view log, double uptime_s);
Strings pick_fabric_errors(std::string_view log);
// Nothing unless we may read all of a bridge's configuration.
std::optional<Strings> find_acs_bridges(const std::string& root);

}  // namespace clusterctl

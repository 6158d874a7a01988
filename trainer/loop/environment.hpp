// What the launcher tells a rank through its environment.
#pragma once

#include <optional>
#include <string>

namespace clusterctl::trainer {

// This rank's number among those on its host.
int local_rank();

// OMP_NUM_THREADS, or else an equal share of the cores that the host's ranks may use.
int threads_per_rank();

// This rank's share of the memory that the host, its container and its own limit leave.
double free_memory_bytes(int ranks_on_host);

// Nothing when it is unset or empty.
std::optional<std::string> variable(const char* name);

}  // namespace clusterctl::trainer

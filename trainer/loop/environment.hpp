// What the launcher tells a rank through its environment.
#pragma once

#include <optional>
#include <string>

namespace clusterctl::trainer {

// This rank's number among those on its host.
int local_rank();

// OMP_NUM_THREADS, or else an equal share of the cores that the host's ranks may use.
int threads_per_rank();

std::optional<std::string> default_metrics_file();

}  // namespace clusterctl::trainer

// Names that a job's processes, folders and sockets have.
#pragma once

#include <string>
#include <string_view>

namespace clusterctl {

// Names under which mpirun runs the agent: as its remote shell, and in place of each rank.
inline constexpr std::string_view hook_program = "clusterctl-hook";
inline constexpr std::string_view rank_program = "clusterctl-rank";
inline constexpr std::string_view trainer_program = "clusterctl-trainer";
// The hostfile that mpirun gets calls host N this, followed by N.
inline constexpr std::string_view mpi_host_prefix = "clusterctl-";
inline constexpr std::string_view mpi_hostfile_name = "mpi-hosts";

inline std::string mpi_hostfile_line(size_t place, int ranks) {
  return (place == 0 ? "localhost" : std::string(mpi_host_prefix) + std::to_string(place)) +
         " slots=" + std::to_string(ranks) + "\n";
}

// Names one attempt of a job in folders and sockets.
inline std::string run_name(const std::string& job_id, int attempt) {
  return job_id + "/attempt-" + std::to_string(attempt);
}

}  // namespace clusterctl

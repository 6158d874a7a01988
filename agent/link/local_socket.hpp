// Abstract sockets: names on this machine that vanish with their holder, however it dies.
#pragma once

#include <sys/types.h>

#include <set>

#include "common/async/channel.hpp"

namespace clusterctl {

// Where a job's supervisor (`supervisor_index`) or one of its keepers takes local requests.
std::string control_socket_name(const std::string& run, int index);
// Where a keeper waits for mpirun to ask for that rank.
std::string rank_socket_name(const std::string& run, int rank);
// Held while a job uses that GPU.
std::string gpu_socket_name(const std::string& uuid);

// The ids of the jobs, whoever's they are, that hold some name.
std::set<std::string> jobs_with_names();

// Null when someone else holds the name.
std::unique_ptr<Watched> claim_name(const std::string& name);

// The user who holds the name, if anyone does.
std::optional<uid_t> holder_of(const std::string& name);

// Any user can reach an abstract socket, so both of these talk only to our own.
Task<std::unique_ptr<Channel>> accept_own_user(Watched& listener);
// Null when no process of ours holds the name.
std::unique_ptr<Channel> connect_own_user(const std::string& name);

}  // namespace clusterctl

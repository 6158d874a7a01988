// This process, its user and its machine.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <string>

namespace clusterctl {

// Empty when it is not set.
std::string variable(const char* name);
std::map<std::string, std::string> all_variables();

// The number itself when the user has no name.
std::string user_name(uid_t uid);
std::string own_user_name();
// $HOME, or else `account_home`.
std::string home_folder();
// The home that the password database gives.
std::string account_home();

std::string own_hostname();
// New at each start of the kernel. Empty when it is not known.
std::string boot_id();
// The local address that our SSH connection came in on; empty without one.
std::string ssh_address();
std::string own_program_path();
int64_t wall_clock_us();
std::string random_bytes(size_t count);

// For a process that is about to move much data. Otherwise each large buffer is given back to the
// kernel when it is freed, and the next costs a page fault for every 4 kB.
void keep_freed_memory();

// Raises the soft limit on open files to the hard one, and returns it.
int raise_open_file_limit();

}  // namespace clusterctl

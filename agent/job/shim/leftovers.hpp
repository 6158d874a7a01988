// What a job leaves on a host when its shim is killed before it can clear up.
#pragma once

#include "common/async/loop.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// So that `remove_leftovers` finds this temporary folder.
void mark_as_jobs(const std::string& folder, const std::string& job_id);

// Spares a job that has a shim or a runner here. Throws Error if a process will not end.
Task<> remove_leftovers(Strings job_ids);

// LLVM's and Intel's OpenMP leave a file behind whenever a process does not return from main.
void remove_openmp_leftovers();

}  // namespace clusterctl

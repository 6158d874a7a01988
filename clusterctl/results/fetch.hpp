#pragma once

#include "clusterctl/results/holdings.hpp"

namespace clusterctl {

struct FetchedFile {
  std::string name;  // Below the output folder.
  std::string host;
  int64_t bytes = 0;
  std::optional<int64_t> step;  // Of weights.
  std::optional<double> top1;   // If they were validated.
};

struct Fetched {
  std::vector<FetchedFile> files;
  Strings warnings;  // Copies that were passed over.
  Strings missing;   // Files of which no copy could be fetched.
};

// Makes the folder and writes job.json in it. Throws InputError rather than let one job's results
// replace another's.
void claim_output_folder(const std::string& folder, const std::string& job_id,
                         const std::string& status_json);

// Each file appears whole or not at all. Weights are the newest whose checksum holds.
Task<Fetched> fetch_results(Fleet& fleet, const Holdings& holdings, std::string folder);

}  // namespace clusterctl

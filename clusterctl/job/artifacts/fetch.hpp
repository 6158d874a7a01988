#pragma once

#include "clusterctl/job/artifacts/receipt.hpp"
#include "clusterctl/job/artifacts/results.hpp"

namespace clusterctl {

struct FetchedFile {
  std::string name;  // Below the output folder.
  std::string host;
  int64_t bytes = 0;
  std::optional<int64_t> step;  // Of weights.
  std::optional<double> top1;   // If they were validated.
  bool was_here = false;        // From an earlier `fetch`.
};

struct Fetched {
  std::vector<FetchedFile> files;
  Strings warnings;  // Copies that were skipped.
  std::vector<MissingResult> missing;
  Strings marks;           // Of the content that is here.
  bool was_raced = false;  // The job changed or removed something that is missing.
};

// Each file appears as one whole version, or not at all. Weights are the newest whose checksum
// holds. Throws Error only when this machine's disk fails.
Task<Fetched> fetch_results(Fleet& fleet, Results results, Receipt& receipt, bool job_runs);

void write_job_status(Receipt& receipt, const std::string& status_json);

// Keeps those that one of the patterns matches, with or without the first part of their names.
void keep_included(Results& results, const Strings& patterns);

}  // namespace clusterctl

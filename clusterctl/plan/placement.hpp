// Which hosts run how many ranks, on which GPUs.
#pragma once

#include "clusterctl/findings/report.hpp"
#include "clusterctl/plan/request.hpp"

namespace clusterctl {

struct Share {
  size_t host = 0;  // Its place in the fleet.
  int ranks = 0;
  std::vector<Gpu> gpus;  // One for each rank, or none.
};

struct Placement {
  bool on_gpus = false;
  std::vector<Share> shares;
  Reports reports;  // One for each share.
  // Hosts in bad health that the job would have used, had they been well. No job starts while there
  // are any: the user decides whether to go on without them.
  Reports in_the_way;
  Strings gpus_passed_over;  // Where, and why.
  std::string reason;

  int ranks() const;
};

// Fills hosts in order. Throws Error, saying where the rest went, when there is too little room.
Placement place_ranks(const Reports& reports, const TrainRequest& request);

// Why a job cannot have this GPU; empty when it can.
std::string why_taken(const Gpu& gpu);

}  // namespace clusterctl

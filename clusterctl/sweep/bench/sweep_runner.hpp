#pragma once

#include <functional>

#include "clusterctl/sweep/bench/trial.hpp"
#include "common/os/fd.hpp"

namespace clusterctl {

// A sweep and its folder of results. Each run has a file there, named by a hash of all that it
// depends on, so a sweep that is cut short or edited repeats nothing.
class SweepRunner {
public:
  // Reads the hostfiles and what has been run. Changes nothing. Throws InputError.
  SweepRunner(const Sweep& sweep, std::string folder, bool retries_failed);

  struct Stage {
    const SweepFleet& fleet;
    std::vector<Trial> trials;
  };
  const std::vector<Stage>& stages() const { return stages_; }
  bool is_due(const Trial& trial) const;
  std::vector<Run> runs() const;
  // The arguments that provision so many hosts of that fleet.
  Strings provisioning(const SweepFleet& fleet, int hosts) const;

  // Makes the folder. Throws Error while another sweep works in it.
  Fd claim() const;
  Task<> run();
  // Whatever this sweep has provisioned and not yet released.
  Task<> release_all();

  std::function<void(const std::string&)> tell;

private:
  Trial trial_for(const SweepFleet& fleet, int hosts, const Setting& setting, int repeat);
  Task<> run_stage(Stage& stage);
  Task<> grow(const SweepFleet& fleet, int hosts);
  Task<> release(const SweepFleet& fleet);
  Strings selection(const SweepFleet& fleet, int hosts) const;
  std::string fleet_name(const SweepFleet& fleet) const;
  std::string fleet_file(const SweepFleet& fleet, const char* ending) const;

  const Sweep& sweep_;
  std::string folder_;
  bool retries_failed_;
  int count_ = 0;
  std::vector<Stage> stages_;
};

}  // namespace clusterctl

// A sweep: the product of fleets, host counts and flags.
#pragma once

#include "common/async/loop.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

struct SweepFleet {
  std::string name;  // A hostfile, or an instance type.
  bool is_provisioned = false;
  std::optional<double> price;
  Strings hosts;  // Of a hostfile.
};

// One point of what is varied.
struct Setting {
  Variables varied;
  Strings arguments;   // Of clusterctl, from "train" or "launch" on, without the hosts.
  std::string inputs;  // A hash of its code and its image, as far as this machine has them.
};

struct Sweep {
  std::string name;
  std::vector<SweepFleet> fleets;
  std::vector<int> host_counts;  // Rising. Empty for all of a hostfile's.
  std::vector<Setting> settings;
  int repeats = 1;
  Duration time_limit = 1h;
  Strings playbooks;            // For provisioned hosts.
  Strings provision_arguments;  // Of `ec2 up`.
  Strings cloud_arguments;      // Of `ec2 up` and `down`.
  Strings reach_arguments;      // Of every command that logs in.
  std::string speed_pattern;
  bool runs_trainer = true;
  Variables places;  // In the file, by flag.
};

// Throws InputError with the file and line.
Sweep read_sweep(const std::string& path);

}  // namespace clusterctl

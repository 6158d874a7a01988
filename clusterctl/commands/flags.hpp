// What the user typed, before it is checked or acted on.
#pragma once

#include "clusterctl/fleet/options.hpp"
#include "clusterctl/inventory/selection.hpp"
#include "clusterctl/plan/request.hpp"

namespace clusterctl {

enum class Verb { check, train, tail, ps, status, wait, stop, resume, fetch };

struct Flags {
  Verb verb = Verb::check;
  HostSelection hosts;
  FleetOptions fleet;
  bool json = false;
  bool verbose = false;
  bool dry_run = false;
  std::string environment;  // check and train
  std::string job;          // every command that acts on a job

  bool details = false;  // check

  TrainRequest train;  // For resume, only what it changes.
  bool detach = false;

  std::optional<int64_t> last_lines;  // tail; none for all
  bool no_follow = false;
  bool timestamps = false;
  std::vector<int> ranks;
  Strings only_hosts;
  std::string pattern;
  std::string file;

  bool all = false;    // ps
  Duration grace{};    // stop
  std::string output;  // fetch
};

// Nothing when it has printed the help or the version. Throws InputError.
std::optional<Flags> parse_flags(int argc, const char* const* argv);

}  // namespace clusterctl

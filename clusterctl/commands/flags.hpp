// What the user typed, before it is checked or acted on.
#pragma once

#include "clusterctl/commands/cloud_flags.hpp"
#include "clusterctl/fleet/options.hpp"
#include "clusterctl/inventory/selection.hpp"

namespace clusterctl {

enum class Verb {
  check,
  train,
  launch,
  tail,
  ps,
  status,
  wait,
  stop,
  resume,
  fetch,
  clean,
  run,
  push,
  pull,
  bootstrap,
  top,
  // These need no hostfile.
  image_build,
  image_test,
  image_push,
  ec2_up,
  ec2_ls,
  ec2_down,
  bench,
  report
};

// Those of run, push, pull and bootstrap.
struct ChoreFlags {
  Strings words;  // The command, or the paths.
  Sudo sudo;
  std::optional<int> fanout;

  std::string script;
  bool fold = false;
  bool sends_input = false;

  bool direct = false;

  std::string playbook = "runtime";
  Strings assignments;
  Strings variable_files;
  std::optional<int> most_failures;
  bool shows_diffs = false;
  bool lists = false;
  bool shows_text = false;
};

struct CheckFlags {
  bool details = false;
  bool is_strict = false;
  std::string format = "table";
  std::string html;
  std::string healthy_hostfile;
  std::string save;
  std::string since;
  bool is_deep = false;
  Strings parts;
  bool all_pairs = false;
};

struct Flags {
  Verb verb = Verb::check;
  HostSelection hosts;
  FleetOptions fleet;
  bool json = false;
  bool verbose = false;
  bool dry_run = false;
  std::string environment;  // check, train and launch
  std::string job;          // every command that acts on a job

  CheckFlags check;
  bool once = false;  // top
  std::optional<int> period_s;

  JobRequest request;  // For resume, only what it changes.
  std::optional<int> max_restarts;
  Duration gpu_wait{};
  bool detach = false;
  std::string upload_to;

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

  double older_than_days = 7;  // clean
  bool yes = false;

  ChoreFlags chore;
  CloudFlags cloud;
};

// Nothing when it has printed the help or the version. Throws InputError.
std::optional<Flags> parse_flags(int argc, const char* const* argv);

}  // namespace clusterctl

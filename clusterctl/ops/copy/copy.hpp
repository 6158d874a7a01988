// `push` and `pull`. Each keeps `copies` up to date as it goes, with one for each host.
#pragma once

#include "clusterctl/ops/copy/host_copy.hpp"
#include "clusterctl/remote/fleet/fleet.hpp"
#include "common/transfer/source.hpp"

namespace clusterctl {

struct CopySpec {
  Strings sources;
  std::string destination;
  Sudo sudo;
  int fanout = 0;
  bool dry_run = false;
  bool may_relay = true;
  std::function<void(const std::string& host, const std::string& text)> on_note;
};

Task<> push(Fleet& fleet, Source source, CopySpec spec, std::vector<HostCopy>& copies);

// One host's part of a pull, into `copy.path`.
Task<> pull_into(Session& session, Strings sources, HostCopy& copy, bool dry_run = false);

// Into a folder for each host, below the destination.
Task<> pull(Fleet& fleet, CopySpec spec, std::vector<HostCopy>& copies);

}  // namespace clusterctl

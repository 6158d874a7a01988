#pragma once

#include "clusterctl/remote/fleet/outcome.hpp"
#include "clusterctl/ui/groups.hpp"
#include "clusterctl/ui/terminal.hpp"

namespace clusterctl {

// Each problem once, with its hosts and its fix, and then a count. False if there was none.
bool show_failures(const std::vector<Outcome>& outcomes);

// Holds hosts' notes for a moment, so that equal ones share a line.
class NoteBoard {
public:
  void add(const std::string& host, const std::string& text) { notes_.add(text, host); }
  void show();

private:
  HostGroups<std::string> notes_;
};

// Such as "[#####     ] 51%  130 MiB of 256 MiB".
std::string progress_bar(int64_t done_bytes, int64_t all_bytes);

}  // namespace clusterctl

#pragma once

#include <map>

#include "common/async/loop.hpp"

namespace clusterctl {

struct FolderEvent {
  std::string name;  // The watched folder's, a slash, and the entry's. Empty when events were lost.
  uint32_t mask = 0;  // As inotify's.
  uint32_t cookie = 0;
};

// What the kernel tells of changes in folders.
class FolderWatch {
public:
  FolderWatch();

  // False when the kernel will watch no more for this user.
  bool add(const std::string& name, const std::string& path);
  // With all folders below it.
  void remove(const std::string& name);

  Task<> await_events();
  std::vector<FolderEvent> take_events();

private:
  std::optional<AsyncFd> kernel_;
  std::map<int, std::string> names_;
  std::map<std::string, int> watches_;
};

}  // namespace clusterctl

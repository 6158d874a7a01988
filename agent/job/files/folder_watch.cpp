#include "agent/job/files/folder_watch.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include <cstring>

namespace clusterctl {

FolderWatch::FolderWatch() {
  if (Fd kernel{::inotify_init1(IN_CLOEXEC | IN_NONBLOCK)}) kernel_.emplace(std::move(kernel));
}

bool FolderWatch::add(const std::string& name, const std::string& path) {
  constexpr uint32_t wanted = IN_CREATE | IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_DELETE |
                              IN_MOVED_FROM | IN_MOVED_TO | IN_ONLYDIR | IN_EXCL_UNLINK;
  const int watch = kernel_ ? ::inotify_add_watch(kernel_->fd(), path.c_str(), wanted) : -1;
  if (watch < 0) return false;
  // A folder that was renamed keeps its watch.
  if (const auto old = names_.find(watch); old != names_.end()) watches_.erase(old->second);
  names_[watch] = name;
  watches_[name] = watch;
  return true;
}

void FolderWatch::remove(const std::string& name) {
  const auto forget = [this](auto watch) {
    ::inotify_rm_watch(kernel_->fd(), watch->second);
    names_.erase(watch->second);
    return watches_.erase(watch);
  };
  if (const auto own = watches_.find(name); own != watches_.end()) forget(own);
  auto below = watches_.lower_bound(name + "/");
  while (below != watches_.end() && below->first.starts_with(name + "/")) below = forget(below);
}

Task<> FolderWatch::await_events() {
  if (kernel_) {
    co_await kernel_->readable();
  } else {
    co_await sleep_for(1h);
  }
}

std::vector<FolderEvent> FolderWatch::take_events() {
  // So that a program that never stops writing cannot keep us here.
  constexpr size_t max_events = 20'000;
  std::vector<FolderEvent> events;
  char buffer[16384];
  while (kernel_ && events.size() < max_events) {
    const ssize_t size = ::read(kernel_->fd(), buffer, sizeof buffer);
    if (size <= 0) break;
    for (const char* at = buffer; at < buffer + size;) {
      inotify_event event{};
      std::memcpy(&event, at, sizeof event);
      const char* entry = at + sizeof event;
      at = entry + event.len;
      const auto folder = names_.find(event.wd);
      if ((event.mask & IN_Q_OVERFLOW) != 0) events.emplace_back();
      if (folder == names_.end()) continue;
      if (event.len > 0) {
        events.push_back({folder->second + "/" + entry, event.mask, event.cookie});
      } else if ((event.mask & IN_IGNORED) != 0) {
        events.push_back({folder->second, event.mask});
        names_.erase(folder);
      }
    }
  }
  return events;
}

}  // namespace clusterctl

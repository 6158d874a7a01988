#pragma once

#include "common/async/loop.hpp"
#include "common/os/files.hpp"

namespace clusterctl {

// Waits for `try_lock` to succeed. Callers set a time limit.
inline Task<Fd> await_lock(std::string path) {
  while (true) {
    if (Fd lock = try_lock(path)) co_return lock;
    co_await sleep_for(200ms);
  }
}

}  // namespace clusterctl

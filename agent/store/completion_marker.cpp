#include "agent/store/completion_marker.hpp"

#include "common/async/thread.hpp"
#include "common/os/files.hpp"
#include "common/os/portable.hpp"

namespace clusterctl {

Task<> mark_complete(std::string folder, std::string marker, std::string text) {
  const std::function<void()> work = [folder, marker, text] {
    sync_filesystem(folder);
    replace_file(marker, text);
  };
  co_await on_a_thread(work);
}

}  // namespace clusterctl

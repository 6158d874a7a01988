#include "agent/store/runtime_store.hpp"

#include <unistd.h>

#include <algorithm>

#include "agent/store/completion_marker.hpp"
#include "agent/store/layout.hpp"
#include "agent/store/removal.hpp"
#include "common/async/child.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

constexpr Duration trial_limit = 120s;

std::string runtime_marker_of(const std::string& folder) {
  return folder + "/.sealed";
}

Task<> try_program(std::string program, std::string flag) {
  const Command command{.arguments = {program, flag}};
  const Captured run = co_await capture(command, trial_limit);
  if (run.status.ok()) co_return;
  throw Error(format_text("{} {}: {}", program, run.status.describe(), last_line(run.error_output)),
              "the runtime needs glibc 2.28 or later, and on GPUs NVIDIA's driver");
}

}  // namespace

Strings complete_runtimes() {
  Strings folders;
  for (const auto& store : store_folders("runtime")) {
    for (const auto& id : list_folder(store)) {
      if (is_file(runtime_marker_of(store + "/" + id))) folders.push_back(store + "/" + id);
    }
  }
  std::ranges::sort(folders, std::greater<>(), [](const std::string& folder) {
    return examine_file(runtime_marker_of(folder)).modified_us;
  });
  return folders;
}

RuntimePlace locate_runtime(const std::string& id) {
  RuntimePlace place{format_text("{}/runtime/{}", store_for_programs(), id)};
  place.is_complete = is_file(runtime_marker_of(place.folder));
  for (const auto& folder : complete_runtimes()) {
    if (place.link_dest.empty() && folder != place.folder) place.link_dest = folder;
  }
  return place;
}

int64_t remove_runtimes_except(Strings ids) {
  // Jobs fall back on the newest where the host has none of their controller's.
  if (const Strings all = complete_runtimes(); !all.empty())
    ids.push_back(split(all.front(), '/').back());
  int64_t freed = 0;
  for (const auto& store : store_folders("runtime")) {
    for (const auto& id : list_folder(store)) {
      const std::string folder = store + "/" + id;
      const int64_t age_us = wall_clock_us() - examine_file(folder).modified_us;
      if (contains(ids, id) || age_us < launch_wait_limit_us) continue;
      ::unlink(runtime_marker_of(folder).c_str());
      freed += remove_tree(folder);
    }
  }
  return freed;
}

Task<> mark_runtime_complete(std::string folder) {
  co_await try_program(format_text("{}/bin/{}", folder, trainer_program), "--help");
  co_await try_program(folder + "/bin/mpirun", "--version");
  co_await mark_complete(folder, runtime_marker_of(folder));
}

}  // namespace clusterctl

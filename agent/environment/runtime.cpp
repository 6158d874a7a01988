#include "agent/environment/runtime.hpp"

#include <algorithm>

#include "agent/store/completion_marker.hpp"
#include "agent/store/layout.hpp"
#include "common/async/child.hpp"
#include "common/os/files.hpp"

namespace clusterctl {
namespace {

constexpr Duration trial_limit = 120s;

std::string marker_of(const std::string& folder) {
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
      if (is_file(marker_of(store + "/" + id))) folders.push_back(store + "/" + id);
    }
  }
  std::ranges::sort(folders, std::greater<>(), [](const std::string& folder) {
    return examine_file(marker_of(folder)).modified_us;
  });
  return folders;
}

RuntimePlace locate_runtime(const std::string& id) {
  RuntimePlace place{format_text("{}/runtime/{}", store_for_programs(), id)};
  place.is_complete = is_file(marker_of(place.folder));
  for (const auto& folder : complete_runtimes()) {
    if (place.link_dest.empty() && folder != place.folder) place.link_dest = folder;
  }
  return place;
}

Task<> mark_runtime_complete(std::string folder) {
  co_await try_program(format_text("{}/bin/{}", folder, trainer_program), "--help");
  co_await try_program(folder + "/bin/mpirun", "--version");
  co_await mark_complete(folder, marker_of(folder));
}

}  // namespace clusterctl

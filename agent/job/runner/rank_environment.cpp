#include "agent/job/runner/rank_environment.hpp"

#include "agent/container/stray_files.hpp"
#include "agent/environment/activate.hpp"
#include "agent/store/bundle_store.hpp"
#include "agent/store/code_store.hpp"
#include "common/async/thread.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"
#include "common/text/error.hpp"

namespace clusterctl {
namespace {

constexpr Duration activation_limit = 120s;

// On a thread, so that heartbeats go on.
Task<std::string> unpack(const Job& job) {
  return on_a_thread<std::string>(
      [id = job.id, hash = job.request.snapshot] { return unpack_snapshot(id, hash); });
}

}  // namespace

Task<RankEnvironment> prepare_rank_environment(const StartRunner& start) {
  const Job& job = start.job;
  Environment environment = co_await activate(job.request.environment, activation_limit);
  if (const std::string& id = job.request.python_bundle; !id.empty())
    environment = co_await activate_bundle(require_bundle(id), environment, activation_limit);
  if (const std::string& id = job.request.model_bundle; !id.empty()) {
    // These would win over it.
    for (const char* name : {"TRANSFORMERS_CACHE", "SENTENCE_TRANSFORMERS_HOME"})
      environment.variables.erase(name);
    environment.variables["HF_HUB_CACHE"] = require_bundle(id);
  }
  RankEnvironment place{std::move(environment.variables), start.host.folder, start.host.program};
  if (job.request.runs_program_in_image()) {
    // The host service has unpacked the code, whose store a container cannot see.
    place.variables["HOME"] = make_job_home(job.id);
  } else if (!job.request.snapshot.empty()) {
    place.folder = co_await unpack(job);
  }
  if (place.folder.empty()) place.folder = is_folder(home_folder()) ? home_folder() : "/";
  if (place.program.empty()) place.program = place.folder + "/" + job.command.at(0);
  place.variables["PWD"] = place.variables[workdir_variable] = place.folder;
  co_return place;
}

}  // namespace clusterctl

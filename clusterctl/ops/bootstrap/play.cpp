#include "clusterctl/ops/bootstrap/play.hpp"

#include "clusterctl/ops/copy/kept_sessions.hpp"

namespace clusterctl {
namespace {

class Roll {
public:
  Roll(Fleet& fleet, const PlaySpec& spec, SourceCache& source_cache)
      : fleet_(fleet), spec_(spec), source_cache_(source_cache), turns_(spec.batch), kept_(fleet) {}

  Task<> take_turn(size_t host, HostPlay& result) {
    const auto turn = co_await turns_.acquire();
    if (!spec_.max_failures || failures_ <= *spec_.max_failures) {
      co_await record(result.outcome, play(host, result));
      if (result.outcome.ending != Ending::ok) ++failures_;
    }
    result.is_over = true;
    spec_.on_progress();
  }

  Task<> release() { return kept_.release_all(); }

private:
  Task<> play(size_t host, HostPlay& result) {
    HostExecutor executor(fleet_, host, spec_, source_cache_);
    co_await executor.play(result.steps);
    co_await kept_.keep(executor.take_session());
  }

  Fleet& fleet_;
  const PlaySpec& spec_;
  SourceCache& source_cache_;
  Semaphore turns_;
  KeptSessions kept_;
  int failures_ = 0;
};

}  // namespace

Task<> run_play(Fleet& fleet, const PlaySpec& spec, SourceCache& source_cache, Play& play) {
  play = {.playbook = spec.playbook.name, .dry_run = spec.dry_run};
  for (const PlaybookStep& step : spec.playbook.steps) play.titles.push_back(step.title);
  for (size_t i = 0; i < fleet.size(); ++i) play.hosts.push_back({{fleet.host(i).label}});
  Roll roll(fleet, spec, source_cache);
  TaskGroup hosts;
  for (size_t i = 0; i < fleet.size(); ++i) hosts.spawn(roll.take_turn(i, play.hosts[i]));
  co_await hosts.join();
  co_await roll.release();
}

}  // namespace clusterctl

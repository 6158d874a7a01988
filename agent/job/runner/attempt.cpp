#include "agent/job/runner/attempt.hpp"

#include "agent/job/diagnostics/kernel_log.hpp"
#include "agent/job/runner/inspection.hpp"
#include "agent/job/runner/ml_folder.hpp"
#include "agent/job/runner/usage_sampler.hpp"
#include "agent/link/host_calls.hpp"
#include "agent/store/layout.hpp"
#include "common/model/log_requests.hpp"
#include "common/os/ip.hpp"

namespace clusterctl {

Attempt::Attempt(SlotContext slot)
    : slot_(std::move(slot)),
      record_(slot_.job, slot_.index),
      log_(log_path(record_.folder(), launcher_rank), slot_.job.request.log_cap_mib,
           slot_.start.secrets) {}

void Attempt::prepare(Task<RankEnvironment> rank_environment) {
  preparation_.emplace().spawn(get_ready(std::move(rank_environment)));
}

Task<> Attempt::get_ready(Task<RankEnvironment> rank_environment) {
  try {
    RankEnvironment place = co_await rank_environment;
    if (!slot_.host.gpu_uuids.empty()) earlier_gpu_messages_ = co_await read_gpu_messages();
    const Job& job = slot_.job;
    std::string job_folder = job_folder_of(record_.folder());
    if (!job.request.runs_trainer()) job_folder = outputs_of(job_folder);
    if (!make_private_folders(job_folder)) throw_errno("cannot make " + job_folder);
    place.variables[run_variable] = job.run();
    place.variables["CLUSTERCTL_JOB"] = job.id;
    place.variables[job_folder_variable] = job_folder;
    if (job.request.has_ml_folder()) {
      for (auto& [name, value] : furnish_ml_folder(job, slot_.index, slot_.host, slot_.temp_dirs)) {
        place.variables[name] = std::move(value);
      }
      pipes_.emplace(slot_);
      const auto service = call_host(slot_.temp_dirs.service);
      service->send(FillChannels{slot_.shard()});
      co_await service->expect<Done>();
    }
    if (job.request.uses_mpi()) launcher_.emplace(slot_, place.variables, log_);
    ranks_.emplace(slot_, std::move(place), record_.folder());
    inspections_.spawn(serve_inspections(slot_, *ranks_));
    slot_.report({.event_type = EventType::ready, .port = slot_.index == 0 ? free_port() : 0});
  } catch (const Error& error) {
    slot_.report({.event_type = EventType::host_failed, .cause = as_cause(error)});
  }
}

void Attempt::obey(const RunnerCommand& command) {
  if (!ranks_ || is_ending_) return;
  if (command.type == CommandType::start_ranks) {
    ranks_->start({slot_.job.hosts.front().address, command.port});
    sampling_.emplace().spawn(sample_usage(slot_, record_.folder()));
    if (launcher_ && slot_.index == 0) launching_.spawn(launcher_->run_mpirun());
  } else if (launcher_) {
    launching_.spawn(launcher_->run_daemon(command.daemon_arguments));
  }
}

void Attempt::begin_ending(const RunnerCommand& command) {
  if (std::exchange(is_ending_, true)) {
    if (ranks_ && command.type == CommandType::end_ranks)
      ranks_->kill_within(Duration(command.grace_ms));
    return;
  }
  preparation_.reset();
  sampling_.reset();
  ending_.spawn(end_ranks(command));
}

Task<> Attempt::finish() {
  begin_ending({});
  co_await ending_.join();
}

Task<> Attempt::end_ranks(RunnerCommand command) {
  RunnerEvent report{.event_type = EventType::ranks_gone};
  if (ranks_) {
    report.live_ranks =
        co_await ranks_->outwait(Duration(command.wait_limit_ms), command.takes_stacks);
    co_await ranks_->end(launcher_ ? launcher_->pid() : 0, Duration(command.grace_ms));
    report.progress_stats = ranks_->take_progress_stats();
    if (command.status.state == JobState::failed) report.kernel = co_await find_gpu_fault();
  }
  pipes_.reset();
  slot_.report(std::move(report));
}

Task<std::optional<KernelEvent>> Attempt::find_gpu_fault() {
  if (slot_.host.gpu_uuids.empty()) co_return std::nullopt;
  const Strings messages = co_await read_gpu_messages();
  auto event = find_gpu_event(messages, earlier_gpu_messages_, slot_.host.gpu_bus_ids,
                              slot_.start.signatures);
  if (event && event->rank) {
    const int local_rank = slot_.job.request.per_node ? 0 : *event->rank;
    event->rank = slot_.job.hosts[slot_.index].first_rank + local_rank;
  }
  co_return event;
}

}  // namespace clusterctl

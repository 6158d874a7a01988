#include "clusterctl/channels/output.hpp"

#include <filesystem>

#include "clusterctl/copy/copy.hpp"
#include "common/model/channel_requests.hpp"
#include "common/os/cache.hpp"
#include "common/os/files.hpp"
#include "common/tools/s3.hpp"

namespace clusterctl {
namespace {

class Relay {
public:
  Relay(Fleet& fleet, JobView job, Variables settings)
      : fleet_(fleet), job_(std::move(job)), settings_(std::move(settings)) {}

  std::vector<size_t> hosts_with_checkpoints() const {
    std::vector<size_t> hosts;
    for (size_t seat = job_.places.size(); seat-- > 0;) {
      const auto& place = job_.places[seat];
      if (place && sends_checkpoints(job_.job, static_cast<int>(seat))) hosts.push_back(*place);
    }
    return hosts;
  }

  Task<OutputPlace> locate(size_t host) {
    const LocateOutput question = LocateOutput::of(job_.job);
    co_return co_await fleet_.ask(host, question);
  }

  Task<> bring(size_t host, std::string folder, std::string name) {
    const auto session = co_await fleet_.open(host);
    const Strings content = {folder + "/"};
    HostCopy copy{.path = landing() + "/" + name};
    co_await pull_into(*session, content, copy);
    if (is_s3(job_.job.request.output)) {
      // A host's link would lead to the files of this machine.
      co_await sync_folder(find_aws(settings_), copy.path, output_of(job_.job) + "/" + name,
                           Extras::keep, Links::skip);
    }
  }

  void tidy_up() const {
    if (is_s3(job_.job.request.output)) std::filesystem::remove_all(landing());
  }

private:
  std::string landing() const {
    const Job& job = job_.job;
    if (!is_job_id(job.id)) throw Error("the job's id cannot name a folder");
    return is_s3(job.request.output) ? cache_folder("output/" + job.id) : output_of(job);
  }

  Fleet& fleet_;
  JobView job_;
  Variables settings_;
};

// The place comes from a host's record, and only the mark of `claim_output` shows that the user
// named it.
Task<> require_claim(const Job& job, const Variables& settings) {
  const std::string mark = output_of(job) + "/job.json";
  bool is_there = is_file(mark);
  if (is_s3(mark)) {
    const std::vector<S3Object> objects = co_await list_objects(find_aws(settings), mark);
    is_there = !objects.empty();
  }
  if (is_there) co_return;
  throw Error(compose("{} is not there, so the results stay on the hosts", mark),
              "run this on the machine that started the job, or use clusterctl fetch");
}

}  // namespace

Task<> claim_output(Job job, std::string status_json, Variables aws_settings) {
  const std::string place = output_of(job);
  try {
    if (is_s3(place)) {
      const TemporaryFolder scratch(scratch_in_cache("output"));
      replace_file(scratch.path() + "/job.json", status_json);
      co_await copy_object(find_aws(aws_settings), scratch.path() + "/job.json", place + "/");
    } else {
      std::error_code told_below;
      std::filesystem::create_directories(place, told_below);
      write_result(place + "/job.json", status_json);
    }
  } catch (const Error& error) {
    throw InputError(compose("--output: {}", error.what()), error.fix());
  }
}

Task<> relay_checkpoints(Fleet& fleet, JobView job, Variables aws_settings, Teller tell) {
  if (job.job.request.output.empty() || job.job.request.hosts_send_output) co_return;
  std::map<size_t, CheckpointPacer> pacers;
  bool is_claimed = false;
  for (std::string told;;) {
    co_await sleep_for(Duration(CheckpointPacer::period_ms));
    Relay relay(fleet, job, aws_settings);
    for (const size_t host : relay.hosts_with_checkpoints()) {
      try {
        const OutputPlace place = co_await relay.locate(host);
        if (!pacers[host].is_due(place.stamp)) continue;
        if (!is_claimed) co_await require_claim(job.job, aws_settings);
        is_claimed = true;
        co_await relay.bring(host, place.checkpoints, "checkpoints");
        pacers[host].mark_sent();
      } catch (const Error& error) {
        const std::string trouble = fleet.host(host).label + ": " + error.what();
        if (std::exchange(told, trouble) != trouble) tell("checkpoints wait: " + trouble);
      }
    }
    if (job.job.request.max_restarts == 0) continue;
    // A spare may have taken a host's place.
    const std::vector<size_t> first = {job.places.at(0).value_or(0)};
    JobSearch now = co_await ask_about(fleet, job.job.id, first);
    if (!now.jobs.empty() && now.jobs[0].job.attempt > job.job.attempt) job = now.jobs[0];
  }
}

Task<> finish_output(Fleet& fleet, JobView job, Variables aws_settings) {
  const auto& delivery = job.status.delivery;
  if (!delivery || !delivery->is_packed || !job.places.at(0)) {
    throw Error(compose("nothing was packed for {}{}", output_of(job.job),
                        delivery ? ": " + delivery->obstacle : ""),
                compose("clusterctl fetch {} copies what the hosts have", job.job.id));
  }
  if (delivery->is_sent) co_return;
  co_await require_claim(job.job, aws_settings);
  Relay relay(fleet, job, aws_settings);
  const size_t first = *job.places[0];
  const OutputPlace packed = co_await relay.locate(first);
  if (packed.archives.empty()) throw Error("the job's archives were removed from its first host");
  co_await relay.bring(first, packed.archives, "output");
  for (const size_t host : relay.hosts_with_checkpoints()) {
    const std::string& name = fleet.host(host).label;
    const OutputPlace place = co_await on_behalf_of(name, relay.locate(host));
    if (place.stamp.empty()) continue;
    co_await on_behalf_of(name, relay.bring(host, place.checkpoints, "checkpoints"));
  }
  relay.tidy_up();
}

}  // namespace clusterctl

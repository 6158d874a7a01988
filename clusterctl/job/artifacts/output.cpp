#include "clusterctl/job/artifacts/output.hpp"

#include <filesystem>

#include "clusterctl/job/artifacts/host_stores.hpp"
#include "clusterctl/job/state/watch.hpp"
#include "clusterctl/ops/copy/copy.hpp"
#include "common/async/lock.hpp"
#include "common/model/channel_requests.hpp"
#include "common/os/cache.hpp"
#include "common/os/files.hpp"
#include "common/tools/s3.hpp"

namespace clusterctl {
namespace {

std::string landing_of(const Job& job) {
  if (!is_job_id(job.id)) throw Error("the job's id cannot name a folder");
  return is_s3(job.request.output) ? cache_folder("output/" + job.id) : output_of(job);
}

// Takes one generation from the hosts to the --output.
class Relay {
public:
  Relay(Fleet& fleet, const JobView& job, const Variables& settings)
      : fleet_(fleet),
        job_(job.job),
        mirror_(mirror_of(job_, settings)),
        content_(format_text("{}/{}", landing_of(job_), mirror_content)) {
    for (const auto& place : job.places) {
      if (place) hosts_.push_back(*place);
    }
  }

  Task<> run(bool is_last) {
    // `launch` and `wait` may both be at it.
    const std::string folder = parent_folder(content_.folder());
    std::filesystem::create_directories(folder);
    const Fd lock = co_await within(transfer_limit, await_lock(folder + "/.lock"));
    stores_ = co_await list_stores(fleet_, job_.id, hosts_, silent_);
    if (hosts_.empty() && !silent_.empty())
      throw Error(silent_[0].name + ": " + silent_[0].why, silent_[0].fix);
    const std::vector<GenerationInfo> generations = stores_.generations();
    if (generations.empty()) co_return;
    Generation newest = co_await read_generation(fleet_, job_.id, stores_, generations[0]);
    is_final_ = newest.info.is_final;
    const Mirror::Uploader upload = [this](FileVersions files) { return bring(std::move(files)); };
    const MirroredJob job{job_.hosts, job_.request.runs_trainer()};
    co_await mirror_.publish(job, std::move(newest), is_last, upload);
    co_await drop_unneeded_content();
    const std::function<Task<>(size_t)> tell = [&](size_t host) {
      return mark(host, {job_.id, generations[0]});
    };
    co_await on_hosts(fleet_, hosts_, silent_, tell);
  }

  bool has_sent_final() const { return is_final_; }

private:
  Task<> mark(size_t host, MarkDelivered request) { co_await ask_host(fleet_, host, request); }

  Task<> pull_from(size_t host, FileVersions files) {
    auto session = co_await fleet_.open(host);
    co_await pull_content(*session, job_.id, files, content_, unsynced_);
    fleet_.put_back(host, std::move(session));
  }

  Task<> bring(FileVersions files) {
    for (size_t choice = 0;; ++choice) {
      const FileVersions lacking = content_.lacking(files);
      if (lacking.empty()) break;
      std::map<size_t, FileVersions> by_host;
      std::vector<size_t> hosts;
      for (const FileVersion& file : lacking) {
        const std::vector<size_t>& holders = stores_.holders_of(file);
        if (choice == holders.size()) {
          throw Error(silent_.empty() ? "the hosts no longer have all of the job's last save"
                                      : silent_.back().name + ": " + silent_.back().why);
        }
        if (!by_host.contains(holders[choice])) hosts.push_back(holders[choice]);
        by_host[holders[choice]].push_back(file);
      }
      const std::function<Task<>(size_t)> pull = [&](size_t host) {
        return pull_from(host, by_host[host]);
      };
      co_await on_hosts(fleet_, hosts, silent_, pull);
    }
    co_await mirror_.put(content_, std::move(files));
  }

  Task<> drop_unneeded_content() {
    std::set<ContentHash> kept;
    if (!is_s3(job_.request.output)) {
      const MirrorState state = co_await mirror_.read();
      for (const FileVersion& file : state.newest.value_or(Generation()).files)
        kept.insert(file.hash);
    }
    content_.keep_only(kept);
  }

  Fleet& fleet_;
  Job job_;
  Mirror mirror_;
  ContentStore content_;
  std::vector<size_t> hosts_;
  std::vector<SilentHost> silent_;
  HostStores stores_;
  Strings unsynced_;  // `put` waits for the disk.
  bool is_final_ = false;
};

Task<> bring_archives(Fleet& fleet, size_t first, Job job, Variables settings) {
  const LocateArchives question{job.id};
  const ArchivesPlace packed = co_await fleet.ask(first, question);
  if (packed.folder.empty())
    throw Error("the job's archives were removed from the host that packed them");
  const auto session = co_await fleet.open(first);
  const Strings content = {packed.folder + "/"};
  HostCopy copy{.path = landing_of(job) + "/output"};
  co_await pull_into(*session, content, copy);
  if (is_s3(job.request.output)) {
    co_await copy_objects(find_aws(settings), copy.path, output_of(job) + "/output");
  } else {
    sync_files({format_text("{}/{}", copy.path, model_archive),
                format_text("{}/{}", copy.path, output_archive)});
  }
}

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
  throw Error(format_text("{} is not there, so the results stay on the hosts", mark),
              "run this on the machine that started the job, or use clusterctl fetch");
}

}  // namespace

Mirror mirror_of(const Job& job, Variables aws_settings) {
  const bool needs_scratch = is_s3(job.request.output);
  return {output_of(job), std::move(aws_settings),
          needs_scratch ? scratch_in_cache("output") : Strings()};
}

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
    const Mirror mirror = mirror_of(job, aws_settings);
    const std::string record = Codec<JobRecord>::encode({.job = job});
    co_await mirror.write_record(record);
  } catch (const Error& error) {
    throw InputError(format_text("--output: {}", error.what()), error.fix());
  }
}

Task<> relay_checkpoints(Fleet& fleet, JobView job, Variables aws_settings, Teller tell) {
  if (job.job.request.output.empty()) co_return;
  JobFollower follower(fleet, job);
  bool is_claimed = false;
  std::string sent;
  for (std::string told;;) {
    co_await sleep_for(job.job.request.hosts_send_output ? 3s : 1s);
    co_await follower.look_again();
    job = follower.job();
    if (!job.generations) continue;
    const std::string newest = job.generations->newest.id();
    const bool hosts_cope = job.job.request.hosts_send_output && job.status.output_problem.empty();
    if (newest == sent || hosts_cope) continue;
    try {
      if (!is_claimed) co_await require_claim(job.job, aws_settings);
      is_claimed = true;
      Relay relay(fleet, job, aws_settings);
      co_await relay.run(false);
      sent = newest;
    } catch (const Error& error) {
      if (std::exchange(told, error.what()) != error.what()) tell("checkpoints wait: " + told);
    }
  }
}

Task<> finish_output(Fleet& fleet, JobView job, Variables aws_settings) {
  const auto& output_status = job.status.output;
  if (output_status && output_status->is_sent) co_return;
  co_await require_claim(job.job, aws_settings);
  const std::string fix = format_text("clusterctl fetch {} copies what the hosts have", job.job.id);
  const auto packer = job.supervisor_place ? job.supervisor_place : job.places.at(0);
  const bool is_packed = output_status && output_status->is_packed && packer;
  if (is_packed) co_await bring_archives(fleet, *packer, job.job, aws_settings);
  // What the hosts that are left have of a lost job is worth sending too.
  Relay relay(fleet, job, aws_settings);
  co_await relay.run(is_packed && output_status->missing.empty() &&
                     job.status.state == JobState::succeeded);
  if (is_s3(job.job.request.output)) std::filesystem::remove_all(landing_of(job.job));
  if (!is_packed) {
    throw Error(format_text("nothing was packed for {}{}", output_of(job.job),
                            output_status ? ": " + output_status->problem : ""),
                fix);
  }
  if (!job.job.has_generations) {
    throw Error("the job was started by an earlier release, so its checkpoints stay on the hosts",
                fix);
  }
  if (!job.status.files_problem.empty() && !relay.has_sent_final()) {
    throw Error(format_text("{} lacks the job's newest files: {}", output_of(job.job),
                            job.status.files_problem),
                fix);
  }
}

}  // namespace clusterctl

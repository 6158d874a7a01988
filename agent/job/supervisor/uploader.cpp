#include "agent/job/supervisor/uploader.hpp"

#include "agent/store/output_store.hpp"

namespace clusterctl {

Uploader::Uploader(const StartSupervisor& start, FileLinks& links, Replicator& replicator)
    : links_(links),
      replicator_(replicator),
      mirror_(output_of(start.job), aws_settings(start.job.request, start.secrets),
              {make_job_folder(start.job.id)}) {}

Task<> Uploader::upload_from(int member, std::string files) {
  const UploadFiles request;
  co_await links_.ask(member, request, files);
}

Task<> Uploader::upload(const FileVersions& files) {
  std::map<int, std::string> by_owner;
  for (const FileVersion& file : files)
    append_record(by_owner[replicator_.owner_of(file.place)], file);
  std::vector<Task<>> tasks;
  for (auto& [member, list] : by_owner) tasks.push_back(upload_from(member, std::move(list)));
  return run_all(std::move(tasks));
}

Task<> Uploader::upload_newest(Job job, bool is_last) {
  const MarkDelivered mark{job.id, replicator_.newest().info};
  if (mark.generation.number == 0 || replicator_.holders().empty()) co_return;
  replicator_.pin(mark.generation);
  const Mirror::Uploader by_hosts = [this](const FileVersions& files) { return upload(files); };
  const MirroredJob mirrored{job.hosts, job.request.runs_trainer()};
  co_await mirror_.publish(mirrored, replicator_.newest(), is_last, by_hosts);
  replicator_.pin(std::nullopt);
  co_await replicator_.tell_all(mark);
}

Task<std::string> Uploader::try_uploading(Job job) {
  try {
    co_await upload_newest(std::move(job), false);
  } catch (const Error& error) {
    co_return error.what();
  }
  co_return "";
}

Task<> Uploader::keep_uploading(const Job& job, std::function<void(const std::string&)> report) {
  for (std::string sent;;) {
    co_await sleep_for(1s);
    const std::string newest = replicator_.newest().info.id();
    if (newest == sent) continue;
    const std::string problem = co_await try_uploading(job);
    report(problem);
    if (problem.empty()) {
      sent = newest;
    } else {
      co_await sleep_for(30s);
    }
  }
}

}  // namespace clusterctl

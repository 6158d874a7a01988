#include "agent/store/listing.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <map>

#include "agent/link/local_socket.hpp"
#include "agent/store/layout.hpp"
#include "agent/store/log_reader.hpp"
#include "common/model/median.hpp"
#include "common/os/files.hpp"

namespace clusterctl {
namespace {

constexpr int recent_metrics = 21;

JobRecord read_record(const std::string& folder) {
  const auto text = read_file(record_path(folder));
  if (!text) throw Error(std::strerror(errno));
  JobRecord record = Codec<JobRecord>::decode(*text);
  if (record.format > record_format) {
    throw Error(compose("it has format {}, which needs a newer clusterctl", record.format));
  }
  if (record.job.id.empty() || record.job.hosts.empty()) throw Error("it names no job");
  return record;
}

struct StoredJob {
  std::string id;
  Strings folders;  // One for each store.
  int64_t touched_us = 0;
};

// A new attempt touches its job's folder, so a resumed job counts as new.
std::vector<StoredJob> stored_jobs(const std::string& only_id) {
  std::map<std::string, StoredJob> by_id;
  for (const auto& store : job_stores()) {
    for (const auto& id : list_folder(store)) by_id[id].folders.push_back(store + "/" + id);
  }
  const bool one_is_wanted = by_id.contains(only_id);
  std::vector<StoredJob> jobs;
  for (auto& [id, job] : by_id) {
    if (one_is_wanted && id != only_id) continue;
    job.id = id;
    for (const auto& folder : job.folders) {
      job.touched_us = std::max(job.touched_us, examine_file(folder).modified_us);
    }
    jobs.push_back(std::move(job));
  }
  std::ranges::sort(jobs, std::greater<>(), &StoredJob::touched_us);
  return jobs;
}

RecordView view_of(const StoredJob& job, int attempt, const std::string& folder) {
  RecordView view{.job_id = job.id,
                  .attempt = attempt,
                  .touched_us = job.touched_us,
                  .local = written_here(split(folder, '/').back())};
  try {
    // A writer stores its last word before it exits. So look for it first, and read again, or a
    // job that ends between the two would seem lost.
    view.alive = is_alive(run_name(job.id, attempt), read_record(folder).index);
    view.record = read_record(folder);
    view.progress = digest_metrics(read_last_lines(metrics_path(folder), recent_metrics));
  } catch (const Error& error) {
    view.damage = compose("{} cannot be read: {}", record_path(folder), error.what());
  }
  return view;
}

std::vector<RecordView> views_of(const StoredJob& job) {
  std::map<int, Strings> writers;
  for (const auto& job_folder : job.folders) {
    for (const int attempt : attempts_in(job_folder)) {
      const std::string parent = run_name(job_folder, attempt);
      for (const auto& name : list_folder(parent)) {
        // A folder without a record belongs to a writer that is just starting.
        const std::string folder = parent + "/" + name;
        if (is_file(record_path(folder))) writers[attempt].push_back(folder);
      }
    }
  }
  if (writers.empty()) return {};
  const auto& [attempt, folders] = *writers.rbegin();
  std::vector<RecordView> views;
  for (const auto& folder : folders) {
    if (written_here(split(folder, '/').back())) views.push_back(view_of(job, attempt, folder));
  }
  // The supervisor's sorts last.
  if (views.empty()) views.push_back(view_of(job, attempt, folders.back()));
  return views;
}

}  // namespace

bool is_alive(const std::string& run, int index) {
  return holder_of(control_socket_name(run, index)) == ::geteuid();
}

JobList list_jobs(const ListJobs& request) {
  // A job's program touches its folder too, so an older job can come first. The controller sorts
  // by the records, and these spare ones let it.
  constexpr int spare_jobs = 4;
  JobList list;
  int listed = 0;
  std::optional<std::set<std::string>> running;
  for (const StoredJob& job : stored_jobs(request.job)) {
    if (request.most > 0 && listed >= request.most + spare_jobs) {
      if (!running) running = jobs_with_names();
      if (!running->contains(job.id)) continue;
    }
    auto views = views_of(job);
    const bool wanted = std::ranges::any_of(views, [&](const RecordView& view) {
      return request.job.empty() || job.id == request.job ||
             (view.record && view.record->job.name == request.job);
    });
    if (!wanted) continue;
    ++listed;
    std::ranges::move(views, std::back_inserter(list.records));
  }
  return list;
}

std::optional<Progress> digest_metrics(std::string_view lines) {
  std::optional<Progress> newest;
  std::vector<double> speeds;
  for (const auto& line : split(lines, '\n')) {
    try {
      if (line.empty()) continue;
      newest = Codec<Progress>::decode(line);
    } catch (const Error&) {
      continue;  // Cut short by a full disk or a kill.
    }
    if (newest->warm && newest->images_per_second) speeds.push_back(*newest->images_per_second);
  }
  if (!newest) return std::nullopt;

  newest->images_per_second.reset();
  if (!speeds.empty()) newest->images_per_second = median(speeds);
  return newest;
}

}  // namespace clusterctl

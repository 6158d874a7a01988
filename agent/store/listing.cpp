#include "agent/store/listing.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <map>

#include "agent/link/local_socket.hpp"
#include "agent/store/layout.hpp"
#include "agent/store/log_reader.hpp"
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

RecordView view_of(const std::string& job_id, const std::string& folder) {
  RecordView view{.job_id = job_id, .local = written_here(split(folder, '/').back())};
  try {
    // A writer stores its last word before it exits. So look for it first, and read again, or a
    // job that ends between the two would seem lost.
    view.alive = is_alive(job_id, read_record(folder).index);
    view.record = read_record(folder);
    view.progress = digest_metrics(read_last_lines(metrics_path(folder), recent_metrics));
  } catch (const Error& error) {
    view.damage = compose("{} cannot be read: {}", record_path(folder), error.what());
  }
  return view;
}

std::vector<RecordView> views_of(const std::string& job_id, Strings folders) {
  // A folder without a record belongs to a writer that is just starting.
  std::erase_if(folders, [](const auto& folder) { return !is_file(record_path(folder)); });
  std::vector<RecordView> views;
  for (const auto& folder : folders) {
    if (written_here(split(folder, '/').back())) views.push_back(view_of(job_id, folder));
  }
  // The supervisor's sorts last.
  if (views.empty() && !folders.empty()) views.push_back(view_of(job_id, folders.back()));
  return views;
}

// An id starts with its second of creation and ends with a random part.
std::string_view second_of(std::string_view job_id) {
  return job_id.substr(0, job_id.rfind('-'));
}

}  // namespace

bool is_alive(const std::string& job_id, int index) {
  return holder_of(control_socket_name(job_id, index)) == ::geteuid();
}

JobList list_jobs(const ListJobs& request) {
  std::map<std::string, Strings, std::greater<>> job_folders;
  for (const auto& store : job_stores()) {
    for (const auto& id : list_folder(store)) job_folders[id].push_back(store + "/" + id);
  }
  const bool by_id = job_folders.contains(request.job);

  JobList list;
  int listed = 0;
  for (const auto& [id, parents] : job_folders) {
    if (by_id && id != request.job) continue;
    if (request.most > 0 && listed >= request.most &&
        second_of(id) != second_of(list.records.back().job_id)) {
      break;
    }
    Strings folders;
    for (const auto& parent : parents) {
      for (const auto& name : list_folder(parent)) folders.push_back(parent + "/" + name);
    }
    auto views = views_of(id, std::move(folders));
    const bool wanted = std::ranges::any_of(views, [&](const RecordView& view) {
      return by_id || request.job.empty() || (view.record && view.record->job.name == request.job);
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
  std::ranges::sort(speeds);
  newest->images_per_second.reset();
  if (!speeds.empty()) {
    newest->images_per_second = (speeds[(speeds.size() - 1) / 2] + speeds[speeds.size() / 2]) / 2;
  }
  return newest;
}

}  // namespace clusterctl

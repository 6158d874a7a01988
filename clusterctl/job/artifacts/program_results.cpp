#include "clusterctl/job/artifacts/program_results.hpp"

#include <algorithm>

#include "common/generations/result_names.hpp"
#include "common/text/printable.hpp"

namespace clusterctl {
namespace {

constexpr size_t max_copies = 4;

Task<> list_on(Fleet& fleet, size_t host, ListResults request, std::map<size_t, HostListing>& all) {
  auto answer = co_await ask_host(fleet, host, request);
  all[host] = {host, std::move(answer)};
}

class ProgramResults {
public:
  ProgramResults(const Fleet& fleet, const JobView& job, const HostStores& stores,
                 const Generation& newest, Results& results)
      : fleet_(fleet), job_(job), stores_(stores), newest_(newest), results_(results) {
    for (const FileVersion& file : newest.files) on_disks_[file.hash];
  }

  void add_listing(const HostListing& listing) {
    const auto store = stores_.by_host.find(listing.host);
    if (store == stores_.by_host.end()) return;
    const auto place = std::ranges::find(job_.places, std::optional(listing.host));
    visit_records(listing.files.text, 2, [&](FileVersion file, std::span<const int64_t> more) {
      file.place = static_cast<int>(place - job_.places.begin());
      add_listed(listing, store->second, std::move(file), more[0], static_cast<FileState>(more[1]));
    });
  }

  void finish() {
    std::set<std::pair<std::string, ContentHash>> added;
    for (const FileVersion& file : newest_.files) {
      const auto live = live_.find({file.name, file.place});
      if (live != live_.end()) {
        // In case the job does not stop writing it.
        std::ranges::move(copies_of(file), std::back_inserter(found_[live->second].result.copies));
      } else if (added.emplace(file.name, file.hash).second) {
        Result result{
            .copies = copies_of(file),
            .mark = hex_of(file.hash),
            .is_delivered = stores_.is_delivered(newest_.info),
            .outlasts_job = file.name.starts_with("sync-") && !on_disks_[file.hash].empty()};
        found_.push_back({file, name_of_place(job_.job.hosts, file.place), std::move(result)});
      }
    }
    std::ranges::sort(found_, ResultNames::goes_first, &Found::file);
    ResultNames names;
    for (Found& one : found_) {
      one.result.name = names.take(one.file.name, one.host);
      if (one.result.copies.empty()) {
        results_.missing.push_back({one.result.name, "no host that answered has it"});
        results_.may_lack_work = true;
      } else {
        results_.files.push_back(std::move(one.result));
      }
    }
  }

private:
  struct Found {
    FileVersion file;
    std::string host;
    Result result;
  };

  std::pair<int64_t, int64_t> recency(bool is_newer) const {
    return {newest_.info.attempt, 2 * int64_t{newest_.info.number} + (is_newer ? 1 : 0)};
  }

  std::vector<ResultCopy> copies_of(const FileVersion& file) {
    std::vector<ResultCopy> copies;
    for (const size_t host : stores_.holders_of(file)) {
      if (copies.size() == max_copies) break;
      ResultCopy& copy = copies.emplace_back(host, file);
      copy.file.name = stores_.by_host.at(host).content_folder + "/" + hex_of(file.hash);
    }
    for (const ResultCopy& on_disk : on_disks_[file.hash]) {
      copies.emplace_back(on_disk.host, file).file.name = on_disk.file.name;
    }
    for (ResultCopy& copy : copies) copy.recency = recency(false);
    return copies;
  }

  void add_listed(const HostListing& listing, const StoredGenerations& store, FileVersion file,
                  int64_t stamp, FileState state) {
    const std::string& host = fleet_.host(listing.host).label;
    const size_t slash = file.name.find('/');
    const auto folder = listing.files.message.paths.find(file.name.substr(0, slash));
    const bool is_known_folder =
        folder != listing.files.message.paths.end() &&
        (folder->first == job_folder_name || folder->first == workdir_name ||
         folder->first == home_name || folder->first == set_aside_name ||
         folder->first.starts_with("sync-"));
    if (!is_known_folder || slash == std::string::npos)
      throw Error(host + " lists a file outside the job's folders");
    ResultCopy copy{listing.host, file, stamp, 0, recency(true)};
    copy.file.name = folder->second + file.name.substr(slash);
    if (state == FileState::unreadable || !is_inner_path(file.name)) {
      results_.missing.push_back({printable(file.name), format_text("{}: {} cannot be read", host,
                                                                    printable(copy.file.name))});
      results_.may_lack_work = true;
      return;
    }
    if (const auto same = on_disks_.find(file.hash); same != on_disks_.end()) {
      if (same->second.size() < max_copies) same->second.push_back(std::move(copy));
      return;
    }
    // Hosts that share a folder list the very same file.
    if (!seen_.emplace(file.name, stamp).second || is_superseded(store, file, state)) return;

    const bool is_users_folder = file.name.starts_with("sync-");
    if (is_left_behind(store, file, state)) {
      file.name = format_text("{}/attempt-{}/{}", set_aside_name,
                              store.on_disk ? store.on_disk->attempt : job_.job.attempt, file.name);
    } else {
      live_[{file.name, file.place}] = found_.size();
    }
    Result result{
        .copies = {std::move(copy)}, .mark = mark_of_stamp(stamp), .outlasts_job = is_users_folder};
    found_.push_back({std::move(file), host, std::move(result)});
  }

  // It was in an earlier generation, and the job has replaced or removed it on another host.
  bool is_superseded(const StoredGenerations& store, const FileVersion& file,
                     FileState state) const {
    if (!file.has_hash() ||
        (store.on_disk && store.on_disk->attempt < newest_.info.forced_attempt)) {
      return false;
    }
    return state == FileState::copied_here ||
           std::ranges::binary_search(newest_.files, file.name, {}, &FileVersion::name);
  }

  // Whether the next attempt would set it aside.
  bool is_left_behind(const StoredGenerations& store, const FileVersion& file,
                      FileState state) const {
    if (state == FileState::unsynced || is_below(file.name, set_aside_name) ||
        job_.status.files_are_shared || !job_.job.has_generations) {
      return false;
    }
    const bool is_member = file.place < std::ssize(job_.places);
    const bool is_cut_short =
        has_ended(job_.status.state) && !store.is_closed && job_.status.files_problem.empty();
    return file.has_hash() || !is_member || (is_cut_short && !file.is_log);
  }

  const Fleet& fleet_;
  const JobView& job_;
  const HostStores& stores_;
  const Generation& newest_;
  Results& results_;
  std::map<ContentHash, std::vector<ResultCopy>> on_disks_;  // Of the generation's content.
  std::set<std::pair<std::string, int64_t>> seen_;
  // Newer than the generation, by name and place.
  std::map<std::pair<std::string, int>, size_t> live_;
  std::vector<Found> found_;
};

}  // namespace

Task<std::vector<HostListing>> list_program_files(Fleet& fleet, const JobView& job,
                                                  Results& results) {
  ListResults request{job.job.id, job.job.request};
  if (job.job.hosts.empty()) request.request = {.program = {"unknown"}, .snapshot = "unknown"};
  std::map<size_t, HostListing> by_host;
  const std::function<Task<>(size_t)> list = [&](size_t host) {
    return list_on(fleet, host, request, by_host);
  };
  co_await on_hosts(fleet, results.hosts, results.silent, list);
  std::vector<HostListing> listings;
  for (const size_t host : results.hosts) listings.push_back(std::move(by_host[host]));
  co_return listings;
}

void add_program_results(const Fleet& fleet, const JobView& job,
                         const std::vector<HostListing>& listings, const HostStores& stores,
                         const Generation& newest, Results& results) {
  ProgramResults all(fleet, job, stores, newest, results);
  for (const HostListing& listing : listings) all.add_listing(listing);
  all.finish();
}

}  // namespace clusterctl

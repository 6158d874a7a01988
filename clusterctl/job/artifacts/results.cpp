#include "clusterctl/job/artifacts/results.hpp"

#include <algorithm>

#include "clusterctl/job/artifacts/program_results.hpp"
#include "common/model/channel_requests.hpp"
#include "common/model/enum_name.hpp"

namespace clusterctl {
namespace {

ResultCopy copy_of(const HeldFile& held, bool may_grow) {
  return {held.host,
          {.name = held.file.path, .bytes = held.file.bytes, .is_log = may_grow},
          held.file.stamp,
          held.file.number,
          {held.run, held.file.number}};
}

void add_trainers(const JobView& job, const ArtifactIndex& artifacts, bool is_delivered,
                  Results& results) {
  const std::map<FileKind, const char*> names = {{FileKind::weights, "last.safetensors"},
                                                 {FileKind::best, "best.safetensors"},
                                                 {FileKind::classes, "classes.txt"},
                                                 {FileKind::timeline, "timeline.json"}};
  for (const auto& [kind, name] : names) {
    const std::vector<HeldFile> copies = artifacts.of_kind(kind);
    if (copies.empty()) continue;
    const bool is_weights = kind == FileKind::weights || kind == FileKind::best;
    Result& result =
        results.files.emplace_back(name, is_weights ? ResultKind::weights : ResultKind::of_trainer);
    for (const HeldFile& held : copies) result.copies.push_back(copy_of(held, false));
    if (is_weights)
      result.mark = format_text("{}-{}-{}", name, copies[0].run, copies[0].file.number);
    result.is_delivered = is_delivered;
    result.outlasts_job = !log_folder_of(job.job).empty();
  }
}

void add_logs(const Fleet& fleet, const ArtifactIndex& artifacts, Results& results) {
  std::map<std::string, Result> by_name;
  std::map<int, ResultCopy> metrics;
  for (const HeldFile& held : artifacts.files) {
    const JobFile& file = held.file;
    ResultCopy copy = copy_of(held, true);
    copy.recency = {};
    if (file.kind == FileKind::metrics) metrics.emplace(file.attempt, copy);
    if (is_process_log(file.kind)) {
      std::string host = fleet.host(held.host).label;
      std::ranges::replace(host, '/', '_');
      const std::string name =
          format_text("logs/{}-{}.log", split(name_of(file.kind), '_').front(), host);
      by_name.try_emplace(name, name, ResultKind::process_log).first->second.copies.push_back(copy);
    }
    if (file.kind == FileKind::stacks) {
      const std::string name =
          format_text("logs/attempt-{}/stacks-{}.json", file.attempt, file.number);
      by_name.try_emplace(name, name, ResultKind::process_log).first->second.copies.push_back(copy);
    }
    const bool of_rank = file.kind == FileKind::rank_log;
    if (!of_rank && (file.kind != FileKind::launcher_log || file.bytes == 0)) continue;
    const std::string name =
        format_text("logs/attempt-{}/{}-{}.log{}", file.attempt, of_rank ? "rank" : "launcher",
                    file.number, file.offset == 0 ? "" : format_text(".{}", file.offset));
    by_name.try_emplace(name, name, ResultKind::log)
        .first->second.copies.push_back(std::move(copy));
  }
  for (auto& [name, result] : by_name) results.files.push_back(std::move(result));
  if (metrics.empty()) return;
  Result& result = results.files.emplace_back("metrics.jsonl", ResultKind::metrics);
  for (auto& [attempt, copy] : metrics) {
    copy.recency = {metrics.rbegin()->first, std::ssize(metrics)};
    result.copies.push_back(std::move(copy));
  }
}

// `is_final`: the job's last generation is known, so such a host has nothing newer.
void add_absent_hosts(const JobView& job, bool is_final, Results& results) {
  const auto why_absent = [&](const std::string& name, bool is_listed) -> std::string {
    if (is_silent(results.silent, name)) return name + " did not answer";
    return is_listed ? "" : name + " is not among the hosts";
  };
  for (size_t place = 0; place < job.job.hosts.size(); ++place) {
    const JobHost& host = job.job.hosts[place];
    const std::string why = why_absent(host.name, job.places.at(place).has_value());
    for (int rank = host.first_rank; !why.empty() && rank < host.first_rank + host.ranks; ++rank) {
      std::string name = format_text("logs/attempt-{}/rank-{}.log", job.job.attempt, rank);
      if (std::ranges::count(results.files, name, &Result::name) > 0) continue;
      results.missing.push_back({std::move(name), why});
    }
    if (why.empty() || is_final || job.status.files_are_shared || job.job.request.runs_trainer())
      continue;
    results.missing.push_back(
        {format_text("files-{}/", host.name), why + ", and may have newer files"});
    results.may_lack_work = true;
  }
  for (const auto& name : job.job.past_hosts) {
    const std::string why = why_absent(name, true);
    if (!why.empty())
      results.missing.push_back({"logs/", why + ", and has those of an earlier attempt"});
  }
  if (!job.later) return;
  for (const auto& name : job.later->hosts) {
    const std::string why = why_absent(name, true);
    if (why.empty()) continue;
    results.missing.push_back(
        {format_text("attempt-{}/", job.later->attempt), why + ", and that attempt ran there"});
    results.may_lack_work = true;
  }
}

Task<> exchange_marks_with(Fleet& fleet, size_t host, MarkFetched request, std::string marks,
                           std::set<std::string>& all) {
  const auto answer = co_await ask_host(fleet, host, request, marks);
  for (auto& mark : words(answer.text)) all.insert(std::move(mark));
}

}  // namespace

std::string mark_of_stamp(int64_t stamp) {
  return format_text("stamp-{}", stamp);
}

Task<Results> list_job_results(Fleet& fleet, const JobSearch& search) {
  const JobView& job = search.jobs.front();
  const ArtifactIndex artifacts = co_await list_artifacts(fleet, search);
  Results results{.hosts = hosts_to_ask(fleet, job, artifacts.silent), .silent = artifacts.silent};
  std::erase_if(results.hosts, [&](size_t host) { return !artifacts.knowing.contains(host); });

  // With every record damaged, what the job ran is not known.
  const bool is_program = !job.job.request.runs_trainer() || job.job.hosts.empty();
  std::vector<HostListing> listings;
  if (is_program) listings = co_await list_program_files(fleet, job, results);
  // After the listing, so that the generation is no older than what any host said.
  HostStores stores;
  if (is_program || job.job.has_generations) {
    stores = co_await list_stores(fleet, job.job.id, results.hosts, results.silent);
  }
  const std::vector<GenerationInfo> generations = stores.generations();
  const bool is_final =
      !generations.empty() && generations[0].is_final && generations[0].attempt == job.job.attempt;
  if (is_program) {
    Generation newest;
    if (!generations.empty())
      newest = co_await read_generation(fleet, job.job.id, stores, generations[0]);
    add_program_results(fleet, job, listings, stores, newest, results);
  }
  const auto& output_status = job.status.output;
  const bool is_delivered =
      (output_status && output_status->is_sent && output_status->missing.empty()) ||
      (is_final && stores.is_delivered(generations[0]));
  add_trainers(job, artifacts, is_delivered, results);
  add_logs(fleet, artifacts, results);
  add_absent_hosts(job, is_final, results);
  co_return results;
}

Task<std::set<std::string>> exchange_marks(Fleet& fleet, std::string job_id,
                                           std::vector<size_t> hosts, Strings marks) {
  std::set<std::string> all;
  const std::string text = join(marks, "\n");
  const std::function<Task<>(size_t)> tell = [&](size_t host) {
    return exchange_marks_with(fleet, host, {job_id}, text, all);
  };
  // A host that does not hear of them only has `clean` ask.
  std::vector<SilentHost> unheard;
  co_await on_hosts(fleet, hosts, unheard, tell);
  co_return all;
}

}  // namespace clusterctl

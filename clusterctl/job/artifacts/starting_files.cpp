#include "clusterctl/job/artifacts/starting_files.hpp"

#include <algorithm>

#include "clusterctl/remote/inventory/ranges.hpp"
#include "common/folders/log_folder.hpp"
#include "common/generations/result_names.hpp"
#include "common/text/printable.hpp"

namespace clusterctl {
namespace {

// The run and the step of the newest checkpoint that the trainer could go on from.
std::pair<int64_t, int64_t> newest_step_in(const Generation& generation) {
  std::pair<int64_t, int64_t> newest;
  for (const FileVersion& file : generation.files) {
    const Strings parts = split(file.name, '/');
    if (parts.size() != 5 || parts[4] != optimizer_name) continue;
    const auto number = [](const std::string& part) {
      return leading_number(part.substr(part.find('-') + 1)).value_or(0);
    };
    newest = std::max(newest, {number(parts[2]), number(parts[3])});
  }
  return newest;
}

class StartChooser {
public:
  StartChooser(Fleet& fleet, const JobRemains& remains, const Placement& placement)
      : fleet_(fleet), remains_(remains), job_(remains.job), placement_(placement) {}

  StartingPoint for_trainer() {
    note_unseen_attempt();
    const std::vector<HeldFile> checkpoints = remains_.artifacts.of_kind(FileKind::optimizer);
    std::pair<int64_t, int64_t> newest;
    if (!checkpoints.empty()) newest = {checkpoints[0].run, checkpoints[0].file.number};
    const auto usable = std::ranges::find_if(
        checkpoints, [&](const HeldFile& held) { return is_placed(held.host); });
    const bool has_newest = usable != checkpoints.end() && usable->file.number == newest.second;
    const auto& delivered = remains_.output.newest;
    const auto in_output = delivered ? newest_step_in(*delivered) : std::pair<int64_t, int64_t>();
    if (in_output > newest || (in_output == newest && newest.second > 0 && !has_newest)) {
      start_.generation = delivered;
      return from_step(in_output.second, "the --output");
    }
    if (!checkpoints.empty() && !has_newest) {
      start_.losses.push_back(
          format_text("the newest checkpoint, of step {}, is on {}, which has no room for the job",
                      newest.second, fleet_.host(checkpoints[0].host).label));
    }
    if (usable != checkpoints.end())
      return from_step(usable->file.number, fleet_.host(usable->host).label);
    Strings absent;
    for (size_t i = 0; checkpoints.empty() && i < job_.job.hosts.size() && i < checkpoint_copies;
         ++i) {
      if (!job_.places[i] || !remains_.artifacts.knowing.contains(*job_.places[i]))
        absent.push_back(job_.job.hosts[i].name);
    }
    if (!absent.empty()) {
      start_.losses.push_back(format_text("no checkpoint of job {} was found, but {} may have one",
                                          job_.job.id, join(absent, " or ")));
    }
    start_.choice = {"start", "from scratch", "the job saved no checkpoint"};
    return start_;
  }

  Task<StartingPoint> for_program() {
    note_unseen_attempt();
    co_await choose_generation();
    note_uncopied_work();
    if (start_.generation) {
      const GenerationInfo& info = start_.generation->info;
      start_.choice = {"start",
                       format_text("generation {} of its files: {}, {}", info.number,
                                   counted(info.files, "file"), size_text(info.bytes)),
                       info.is_final ? "as the job left them" : "its last finished save"};
      require_room();
    } else {
      start_.choice = {"start", "with its files as it left them", ""};
    }
    co_return std::move(start_);
  }

private:
  bool is_placed(size_t host) const {
    return std::ranges::count(placement_.shares, host, &Share::host) > 0;
  }

  StartingPoint from_step(int64_t step, const std::string& source) {
    start_.has_checkpoint = true;
    start_.choice = {"start", format_text("step {}, from {}", step, source),
                     "the newest checkpoint; an older one is used if it is damaged"};
    return start_;
  }

  // An attempt of which no host that answered has a record.
  void note_unseen_attempt() {
    if (!job_.later) return;
    const LaterAttempt& later = *job_.later;
    const auto& delivered = remains_.output.newest;
    const bool is_in_output = delivered && delivered->info.attempt >= later.attempt;
    if (is_in_output && delivered->info.is_final) return;
    // The user's word that a host is gone is to leave it out.
    Strings absent = later.hosts;
    const Strings listed = fleet_.labels();
    std::erase_if(absent, [&](const auto& name) {
      return contains(listed, name) ? !is_silent(remains_.artifacts.silent, name) : is_in_output;
    });
    if (absent.empty()) return;
    start_.losses.push_back(
        format_text("attempt {} ran on {}, which cannot be asked for what it saved", later.attempt,
                    fold_names(absent)));
  }

  Task<> choose_generation() {
    std::set<ContentHash> in_output;
    const auto& delivered = remains_.output.newest;
    if (delivered) {
      for (const FileVersion& file : delivered->files) in_output.insert(file.hash);
    }
    for (const GenerationInfo& info : remains_.stores.generations()) {
      if (delivered && info.is_older_than(delivered->info)) break;
      Generation generation = co_await read_generation(fleet_, job_.job.id, remains_.stores, info);
      const auto lacking = std::ranges::find_if(generation.files, [&](const FileVersion& file) {
        return remains_.stores.holders_of(file).empty() && !in_output.contains(file.hash);
      });
      if (lacking == generation.files.end()) {
        start_.generation = std::move(generation);
        co_return;
      }
      start_.losses.push_back(format_text(
          "generation {} of its files is incomplete: no host that answers has {}, which {} wrote",
          info.number, printable(lacking->name), name_of_place(job_.job.hosts, lacking->place)));
    }
    start_.generation = delivered;
  }

  void note_uncopied_work() {
    const JobStatus& status = job_.status;
    if (status.files_are_shared) {
      if (start_.generation || remains_.artifacts.knowing.contains(placement_.shares[0].host))
        return;
      start_.losses.push_back(format_text("its files are in a folder that {} does not share",
                                          placement_.reports[0].name));
      return;
    }
    const bool is_final = start_.generation && start_.generation->info.is_final &&
                          start_.generation->info.attempt >= job_.job.attempt;
    if (job_.job.has_generations && (status.files_problem.empty() || is_final)) return;
    Strings absent;
    for (size_t i = 0; i < job_.places.size(); ++i) {
      if (!job_.places[i] || !is_placed(*job_.places[i])) absent.push_back(job_.job.hosts[i].name);
    }
    if (absent.empty()) return;
    start_.losses.push_back(format_text("the newest files of {} were never copied to another host",
                                        fold_names(absent)));
  }

  void require_room() const {
    const GenerationInfo& info = start_.generation->info;
    for (size_t place = 0; place < placement_.shares.size(); ++place) {
      const auto store = remains_.stores.by_host.find(placement_.shares[place].host);
      if (store == remains_.stores.by_host.end() || store->second.on_disk) continue;
      const int64_t free = store->second.free_bytes;
      if (info.bytes <= free / 2) continue;
      const int64_t bytes =
          total_bytes(files_for_place(start_.generation->files, static_cast<int>(place)));
      if (bytes <= free / 2) continue;
      const std::string& name = placement_.reports[place].name;
      throw Error(
          format_text("{} has {} free, and the job's files need {} there", name, size_text(free),
                      size_text(2 * bytes)),
          format_text("free some space there, or leave it out with -x {}", shell_quote(name)));
    }
  }

  Fleet& fleet_;
  const JobRemains& remains_;
  const JobView& job_;
  const Placement& placement_;
  StartingPoint start_;
};

}  // namespace

Task<JobRemains> find_remains(Fleet& fleet, JobSearch search, MirrorState output) {
  JobRemains remains{.job = search.jobs.front(), .output = std::move(output)};
  remains.artifacts = co_await list_artifacts(fleet, search);
  if (remains.job.job.request.has_generations()) {
    std::vector<size_t> hosts = hosts_to_ask(fleet, remains.job, remains.artifacts.silent);
    remains.stores =
        co_await list_stores(fleet, remains.job.job.id, hosts, remains.artifacts.silent);
  }
  co_return remains;
}

Task<StartingPoint> choose_start(Fleet& fleet, const JobRemains& remains,
                                 const Placement& placement, const JobRequest& request) {
  StartChooser chooser(fleet, remains, placement);
  if (!request.runs_trainer()) co_return co_await chooser.for_program();
  if (!request.trainer_options.contains("--clear-log")) co_return chooser.for_trainer();
  StartingPoint from_scratch;
  from_scratch.choice = {"start", "from scratch", "as asked"};
  co_return from_scratch;
}

}  // namespace clusterctl

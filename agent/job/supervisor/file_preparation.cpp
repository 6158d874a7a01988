// What a FileCoordinator does before an attempt's ranks start.
#include <algorithm>

#include "agent/job/supervisor/file_coordinator.hpp"

namespace clusterctl {

Task<> FileCoordinator::identify(int member, Variables& identities) {
  // Later on, one that is absent is not late but gone.
  if (!has_started_) co_await links_.await_joining(member);
  const OpenFolders request;
  auto answer = co_await links_.ask(member, request);
  identities = std::move(answer.message.by_folder);
}

Task<> FileCoordinator::track_on(int member, TrackFolders request,
                                 std::map<int, StoredGenerations>& stores) {
  auto answer = co_await links_.ask(member, request);
  stores[member] = std::move(answer.message);
}

// Of the hosts that share a folder, the first tracks it for all.
Task<std::map<int, StoredGenerations>> FileCoordinator::track(std::vector<int> assigned) {
  const bool is_trainer = job_.request.runs_trainer();
  if (is_trainer) assigned.resize(1);
  std::vector<Variables> identities(assigned.size());
  std::vector<Task<>> tasks;
  for (size_t i = 0; i < assigned.size(); ++i)
    tasks.push_back(identify(assigned[i], identities[i]));
  co_await run_all(std::exchange(tasks, {}));

  std::vector<TrackFolders> requests(assigned.size());
  only_filled_.clear();
  for (const auto& [folder, first_identity] : identities.front()) {
    std::map<std::string, std::vector<size_t>> sharers;
    for (size_t i = 0; i < assigned.size(); ++i) sharers[identities[i][folder]].push_back(i);
    const bool is_common = assigned.size() > 1 && sharers.size() == 1;
    if (is_common || is_trainer) only_filled_.push_back(folder);
    for (const auto& [identity, places] : sharers) {
      for (const size_t place : places) {
        requests[place].has_own_store |= folder == job_folder_name && place != places.front();
      }
      if (is_common && job_.request.output.empty()) continue;
      requests[places.front()].folders.push_back(folder);
      if (places.size() > 1) requests[places.front()].shared.push_back(folder);
    }
  }
  fills_all_ = only_filled_.size() == identities.front().size();
  listener_.on_status();

  Holders holders;
  std::map<int, StoredGenerations> stores;
  for (int place = 0; place < std::ssize(assigned); ++place) {
    if (!requests[place].folders.empty()) holders.push_back({assigned[place], place});
    tasks.push_back(track_on(assigned[place], requests[place], stores));
  }
  co_await run_all(std::move(tasks));
  replicator_.set_holders(std::move(holders));
  co_return stores;
}

// Takes in what the folders hold that no generation has: the user's own edits between two attempts,
// what a --sync folder began with, or saves that could not be copied before.
Task<> FileCoordinator::adopt(Holders writers) {
  std::optional<FileChanges> changes = co_await replicator_.capture(writers);
  if (!changes) throw Error("something else is writing the job's files", "end it, and try again");
  if (changes->empty()) co_return;
  Generation next = replicator_.next_generation(*changes, job_.attempt);
  co_await replicator_.stage(next, true);
  co_await replicator_.commit(std::move(next), writers);
}

Task<> FileCoordinator::restore_on(Holder holder, RestoreFiles request) {
  const auto answer = co_await links_.ask(holder.member, request);
  const Restored& restored = answer.message;
  if (restored.set_aside == 0) co_return;
  listener_.on_note(format_text(
      "{} set aside {} that the job does not start from, such as {}; fetch brings them",
      links_.name_of(holder.member), counted(restored.set_aside, "file"), restored.example));
}

Task<> FileCoordinator::restore(std::set<int> with_own_logs) {
  FileChanges none;
  Generation generation = replicator_.next_generation(none, job_.attempt);
  if (start_.files.is_forced) {
    generation.info.forced_attempt = start_.job.attempt;
    // Even with no files it must be stored, to take the place of those that were given up.
    generation.info.number = std::max(1, generation.info.number);
  }
  std::string problem;
  try {
    problem = co_await replicator_.stage(generation, true);
  } catch (const MemberError&) {
    throw;
  } catch (const Error& error) {
    throw Error(format_text("generation {} of the job's files cannot be restored completely: {}",
                            generation.info.number, error.what()),
                "bring back the hosts that were lost, and run clusterctl resume");
  }
  if (generation.info.number > 0 && !job_.request.runs_trainer()) {
    listener_.on_note(format_text("every host starts from generation {} of the job's files: {}, {}",
                                  generation.info.number, counted(generation.info.files, "file"),
                                  size_text(generation.info.bytes)));
  }

  // Hosts that are done serve the next, so that each round can be twice as large.
  constexpr size_t first_round = 4;
  const Holders holders = replicator_.holders();
  const std::set<int> places = places_in(generation.files);
  for (size_t done = 0; done < holders.size(); done = std::max(first_round, 2 * done)) {
    std::vector<Task<>> tasks;
    for (size_t i = done; i < std::min(holders.size(), std::max(first_round, 2 * done)); ++i) {
      const int member = holders[i].member;
      RestoreFiles request{generation.info, holders[i].place, only_filled_,
                           with_own_logs.contains(member),
                           replicator_.sources_for(member, places, true)};
      if (done > 0 && links_.has(holders[i - done].member)) {
        request.sources.insert(request.sources.begin(),
                               links_.as_source(holders[i - done].member, any_place));
      }
      tasks.push_back(restore_on(holders[i], std::move(request)));
    }
    co_await run_all(std::move(tasks));
  }
  if (generation.info.number > 0) co_await replicator_.commit(std::move(generation), Holders());
  set_problem(problem);
}

Task<> FileCoordinator::prepare(Job job, std::vector<int> assigned) {
  job_ = std::move(job);
  const std::map<int, StoredGenerations> stores = co_await track(assigned);
  const Holders holders = replicator_.holders();
  const StartingFiles& starting = start_.files;
  if (!has_started_ && starting.generation) {
    const ReadManifest request{job_.id, *starting.generation};
    const auto answer = co_await links_.ask(assigned.front(), request);
    replicator_.start_from(decode_manifest(answer.text));
  }

  Holders writers;
  std::set<int> with_own_logs;
  bool is_closed = true;
  const GenerationInfo& newest = replicator_.newest().info;
  for (const Holder& holder : holders) {
    const StoredGenerations& store = stores.at(holder.member);
    const auto earlier = earlier_places_.find(holder.member);
    const bool is_current =
        newest.number == 0 || (store.on_disk && store.on_disk->id() == newest.id());
    if (earlier == earlier_places_.end() || !is_current) continue;
    writers.push_back({holder.member, earlier->second});
    if (earlier->second == holder.place) with_own_logs.insert(holder.member);
    is_closed &= store.is_closed;
  }
  const bool is_first = !std::exchange(has_started_, true);
  const bool adopts =
      is_first ? !starting.is_forced && (is_closed || starting.takes_unclosed) : is_closed;
  try {
    if (adopts && !fills_all_) co_await adopt(writers);
    has_uncopied_work_ = false;
  } catch (const MemberError& error) {
    // One host's own folders need no copy to be the same as themselves.
    if (!error.is_refusal || job_.hosts.size() > 1 || writers.empty()) throw;
    only_filled_ = {std::string(job_folder_name), std::string(workdir_name),
                    std::string(home_name)};
    for (size_t i = 0; i < job_.request.sync_folders.size(); ++i)
      only_filled_.push_back(format_text("sync-{}", i));
  }
  if (!holders.empty()) co_await restore(with_own_logs);
  const SetClosed reopen{false};
  co_await replicator_.tell_all(reopen);

  earlier_places_.clear();
  for (int place = 0; place < std::ssize(assigned); ++place)
    earlier_places_[assigned[place]] = place;
  members_ = assigned;
  is_prepared_ = true;
  is_stopping_ = false;
  if (!holders.empty()) copying_.spawn(keep_copying());
}

}  // namespace clusterctl

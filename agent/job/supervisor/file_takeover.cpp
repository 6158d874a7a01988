// How a FileCoordinator goes on from where that of an earlier supervisor stopped.
#include "agent/job/supervisor/file_coordinator.hpp"
#include "common/os/self.hpp"

namespace clusterctl {

FilePlacement FileCoordinator::placement() const {
  return {members_, replicator_.holders(), is_prepared_, has_uncopied_work_, fills_all_, problem_};
}

void FileCoordinator::inherit(Job job, const FilePlacement& placement) {
  if (placement.members.empty()) return;
  job_ = std::move(job);
  members_ = placement.members;
  for (int place = 0; place < std::ssize(members_); ++place)
    earlier_places_[members_[place]] = place;
  replicator_.set_holders(placement.holders);
  for (const Holder& holder : placement.holders) replicator_.assume_changes(holder.member);
  has_started_ = true;
  is_prepared_ = placement.is_open;
  has_uncopied_work_ = placement.has_uncopied_work;
  fills_all_ = placement.is_shared;
  problem_ = placement.problem;
}

Task<> FileCoordinator::list_on(int member, std::map<int, StoredGenerations>& stores) {
  try {
    const ListGenerations request{job_.id};
    auto answer = co_await links_.ask(member, request);
    stores[member] = std::move(answer.message);
  } catch (const MemberError&) {
    links_.drop(member);
  }
}

Task<> FileCoordinator::find_newest() {
  if (replicator_.holders().empty()) co_return;
  std::map<int, StoredGenerations> stores;
  std::vector<Task<>> tasks;
  for (const Holder& holder : replicator_.holders())
    tasks.push_back(list_on(holder.member, stores));
  co_await run_all(std::move(tasks));
  // One host may track folders that all share, and they have lost nothing with it.
  is_newest_unknown_ = stores.empty() && !fills_all_;

  std::vector<std::pair<GenerationInfo, int>> offers;
  for (const auto& [member, store] : stores) {
    if (!store.generations.empty()) offers.emplace_back(store.generations.front(), member);
  }
  std::ranges::sort(offers, [](const auto& one, const auto& other) {
    return other.first.is_older_than(one.first);
  });
  for (const auto& offer : offers) {
    try {
      const ReadManifest request{job_.id, offer.first};
      const auto answer = co_await links_.ask(offer.second, request);
      replicator_.start_from(decode_manifest(answer.text));
      const int64_t age_us = std::max<int64_t>(0, wall_clock_us() - offer.first.taken_us);
      last_save_ = Clock::now() - std::chrono::microseconds(age_us);
      is_newest_unknown_ = false;
      co_return;
    } catch (const Error&) {
      is_newest_unknown_ = !fills_all_;
    }
  }
}

}  // namespace clusterctl

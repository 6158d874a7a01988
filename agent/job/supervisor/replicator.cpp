#include "agent/job/supervisor/replicator.hpp"

#include <algorithm>

#include "common/os/self.hpp"

namespace clusterctl {

std::set<int> places_in(const FileVersions& files) {
  std::set<int> places;
  for (const FileVersion& file : files) places.insert(file.place);
  return places;
}

int Replicator::owner_of(int place) const {
  const auto own = std::ranges::equal_range(holders_, place, {}, &Holder::place);
  return (own.empty() ? holders_.at(place % holders_.size()) : own.front()).member;
}

Task<> Replicator::add_activity(int member, WriteActivity& all) {
  const AskActivity question;
  const auto answer = co_await links_.ask(member, question);
  const WriteActivity& own = answer.message;
  own.has_changes ? void(with_changes_.insert(member)) : void(with_changes_.erase(member));
  all.events += own.events;
  all.has_changes |= own.has_changes;
  all.has_new_logs |= own.has_new_logs;
  all.is_writing |= own.is_writing;
  all.calm_ms = std::min(all.calm_ms, own.calm_ms);
  all.steady_ms = std::min(all.steady_ms, own.steady_ms);
}

Task<WriteActivity> Replicator::ask_activity() {
  WriteActivity all;
  std::vector<Task<>> tasks;
  for (const Holder& holder : holders_) tasks.push_back(add_activity(holder.member, all));
  co_await run_all(std::move(tasks));
  co_return all;
}

Task<> Replicator::add_captured(Holder writer, FileChanges& changes, bool& is_whole) {
  const CaptureChanges request;
  const auto answer = co_await links_.ask(writer.member, request);
  is_whole &= answer.message.is_whole;
  add_changes(changes, answer.text, writer.place, Clock::now());
}

Task<std::optional<FileChanges>> Replicator::capture(Holders writers) {
  FileChanges changes;
  bool is_whole = true;
  std::vector<Task<>> tasks;
  for (const Holder& writer : writers) tasks.push_back(add_captured(writer, changes, is_whole));
  co_await run_all(std::move(tasks));
  if (!is_whole) co_return std::nullopt;
  co_return changes;
}

Generation Replicator::next_generation(FileChanges& changes, int attempt) const {
  Generation next{newest_.info, apply_changes(newest_.files, changes, newest_.info.number + 1)};
  if (!changes.empty() || next.files.size() != newest_.files.size()) {
    ++next.info.number;
    next.info.taken_us = wall_clock_us();
  }
  next.info.attempt = attempt;
  next.info.files = std::ssize(next.files);
  next.info.bytes = total_bytes(next.files);
  next.info.is_final = false;
  return next;
}

std::vector<ContentSource> Replicator::sources_for(int member, const std::set<int>& places,
                                                   bool asks_all) const {
  std::vector<ContentSource> sources;
  const auto add = [&](int source, int place) {
    if (source != member && links_.has(source)) sources.push_back(links_.as_source(source, place));
  };
  for (const int place : places) add(owner_of(place), place);
  if (!asks_all) return sources;
  for (const int other : links_.members()) add(other, any_place);
  return sources;
}

Task<> Replicator::stage_on(int member, StageGeneration request, std::string_view files,
                            std::map<int, int>& copies, std::string& problem) {
  const auto answer = co_await links_.ask(member, request, files);
  for (const int place : answer.message.whole_places) ++copies[place];
  if (answer.message.problem.empty()) co_return;
  problem = format_text("{}: {}", links_.name_of(member), answer.message.problem);
}

Task<std::string> Replicator::stage(Generation& generation, bool asks_all) {
  std::map<int, std::set<int>> owned;
  std::map<int, int> copies;
  for (const int place : places_in(generation.files)) {
    owned[owner_of(place)].insert(place);
    copies[place] = 0;
  }
  const std::string files = encode_files(generation.files);
  std::string problem;
  std::vector<Task<>> tasks;
  for (size_t i = 0; i < holders_.size(); ++i) {
    const int member = holders_[i].member;
    std::set<int> places = owned[holders_[(i + holders_.size() - 1) % holders_.size()].member];
    places.insert(owned[member].begin(), owned[member].end());
    StageGeneration request{{places.begin(), places.end()}, sources_for(member, places, asks_all)};
    tasks.push_back(stage_on(member, std::move(request), files, copies, problem));
  }
  co_await run_all(std::move(tasks));
  int fewest = holders_.size() > 1 ? 2 : 1;
  for (const auto& [place, count] : copies) fewest = std::min(fewest, count);
  if (fewest == 0) throw Error(problem);
  generation.info.is_safe = fewest > 1;
  co_return problem;
}

Task<> Replicator::commit(Generation generation, Holders writers) {
  // From here on some host may have its manifest, and all have its content.
  newest_ = std::move(generation);
  if (newest_.info.is_safe) last_safe_ = newest_.info;
  std::set<int> has_captured;
  for (const Holder& writer : writers) has_captured.insert(writer.member);
  with_changes_.clear();
  std::vector<Task<>> tasks;
  for (const Holder& holder : holders_) {
    const CommitGeneration request{newest_.info, has_captured.contains(holder.member)};
    tasks.push_back(tell(holder.member, request));
  }
  co_await run_all(std::move(tasks));
  co_await release_older();
}

Task<> Replicator::release_older() {
  KeepGenerations request{{newest_.info}};
  for (const auto& also : {last_safe_, pinned_}) {
    if (also) request.generations.push_back(*also);
  }
  return tell_all(request);
}

}  // namespace clusterctl

// Makes a generation out of the hosts' changes, in steps that each involve all of them:
//
//   capture   each copies what it changed into its store
//   stage     each gets the files of the host before it, and waits for its disk
//   commit    each stores the manifest, and only then lets go of the generation before
#pragma once

#include "agent/job/files/changes.hpp"
#include "agent/job/supervisor/file_links.hpp"

namespace clusterctl {

// A member that tracks some of the job's folders.
struct Holder {
  int member = 0;
  int place = 0;
};

using Holders = std::vector<Holder>;

// All throw Error, or MemberError.
class Replicator {
public:
  explicit Replicator(FileLinks& links) : links_(links) {}

  // The last that was committed.
  const Generation& newest() const { return newest_; }
  void start_from(Generation generation) { newest_ = std::move(generation); }
  // Its content stays, even once it is no longer the newest.
  void pin(std::optional<GenerationInfo> generation) { pinned_ = generation; }

  const Holders& holders() const { return holders_; }
  void set_holders(Holders holders) { holders_ = std::move(holders); }
  // The member that keeps the first copy of that place's files.
  int owner_of(int place) const;

  Task<WriteActivity> ask_activity();
  // The members that had changes when they last said.
  const std::set<int>& with_changes() const { return with_changes_; }
  // For a supervisor that has not asked them yet.
  void assume_changes(int member) { with_changes_.insert(member); }
  // Nothing if a file changed meanwhile.
  Task<std::optional<FileChanges>> capture(Holders writers);
  Generation next_generation(FileChanges& changes, int attempt) const;

  // Sets `is_safe`, and returns why not. Throws Error if no host can get all of some place's files.
  // With `asks_all`, content is looked for on every member, as it must be once places have changed.
  Task<std::string> stage(Generation& generation, bool asks_all);
  // `writers` are those whose captured changes it has.
  Task<> commit(Generation generation, Holders writers);
  Task<> release_older();
  // Where that member should look for content, the likeliest first.
  std::vector<ContentSource> sources_for(int member, const std::set<int>& places,
                                         bool asks_all) const;

  // Asks every holder. Those that answer have done it, even if this throws.
  template <class Request>
  Task<> tell_all(const Request& request) {
    std::vector<Task<>> tasks;
    for (const Holder& holder : holders_) tasks.push_back(tell(holder.member, request));
    return run_all(std::move(tasks));
  }

private:
  template <class Request>
  Task<> tell(int member, Request request) {
    co_await links_.ask(member, request);
  }

  Task<> add_activity(int member, WriteActivity& all);
  Task<> add_captured(Holder writer, FileChanges& changes, bool& is_whole);
  Task<> stage_on(int member, StageGeneration request, std::string_view files,
                  std::map<int, int>& copies, std::string& problem);

  FileLinks& links_;
  Holders holders_;
  Generation newest_;
  std::optional<GenerationInfo> last_safe_;
  std::optional<GenerationInfo> pinned_;
  std::set<int> with_changes_;
};

std::set<int> places_in(const FileVersions& files);

}  // namespace clusterctl

// Makes a job's folders behave as one from attempt to attempt. It takes a generation whenever a
// save is over, and gives every host the newest before ranks start.
#pragma once

#include "agent/job/files/saves.hpp"
#include "agent/job/supervisor/state.hpp"

namespace clusterctl {

class FileCoordinator {
public:
  struct Listener {
    std::function<void(const std::string&)> on_note;  // For the job's log.
    std::function<void()> on_status;                  // `problem` or `is_shared` has changed.
    std::function<Deadline()> last_progress;
  };

  FileCoordinator(const StartSupervisor& start, Listener listener);

  FileLinks& links() { return links_; }
  Replicator& replicator() { return replicator_; }
  bool is_shared() const { return fills_all_ && !job_.request.runs_trainer(); }
  void describe_in(JobStatus& status) const;
  // When the newest generation was taken that has more than logs in it.
  Deadline last_save() const { return last_save_; }
  // Why the newest files are not on two hosts.
  const std::string& problem() const { return problem_; }
  // Some finished save is in no generation, and only in its hosts' own folders.
  bool has_uncopied_work() const { return has_uncopied_work_; }

  // What the next supervisor must be told, and what the last one said.
  FilePlacement placement() const;
  void inherit(Job job, const FilePlacement& placement);
  // After that, asks the members which generation is the newest.
  Task<> find_newest();
  // None that could say has answered.
  bool is_newest_unknown() const { return is_newest_unknown_; }

  // `assigned` has the member of each of the job's hosts. Throws Error, or MemberError.
  Task<> prepare(Job job, std::vector<int> assigned);
  // The ranks have begun to end, and may cut a save short.
  void stop_copying();
  // Once they are gone: takes the last generation, unless they did.
  Task<> conclude(AttemptEnd end);

private:
  struct Candidate {
    int64_t events = 0;  // The hosts' count before it was captured.
    Generation generation;
    Judgement judgement;
    std::optional<std::string> problem;  // Once it is staged.
  };

  Task<std::map<int, StoredGenerations>> track(std::vector<int> assigned);
  Task<> identify(int member, Variables& identities);
  Task<> track_on(int member, TrackFolders request, std::map<int, StoredGenerations>& stores);
  Task<> list_on(int member, std::map<int, StoredGenerations>& stores);
  Task<> adopt(Holders writers);
  Task<> restore(std::set<int> with_own_logs);
  Task<> restore_on(Holder holder, RestoreFiles request);

  Task<> keep_copying();
  // Returns how long to wait before the next try.
  Task<Duration> try_to_copy();
  Task<> close_attempt(AttemptEnd end);
  Task<> take_last_generation(AttemptEnd end);
  Judgement judge(const FileChanges& changes, const Generation& next) const;
  void set_problem(std::string problem);
  std::string describe(const Error& error) const;

  const StartSupervisor& start_;
  Listener listener_;
  FileLinks links_;
  Replicator replicator_;
  Job job_;
  std::map<int, int> earlier_places_;  // By member.
  std::vector<int> members_;           // Of the last attempt that was prepared.
  Strings only_filled_;
  bool fills_all_ = false;
  bool has_started_ = false;
  bool is_prepared_ = false;
  bool is_newest_unknown_ = false;
  bool is_stopping_ = false;
  bool has_uncopied_work_ = false;
  std::string problem_;
  std::optional<Candidate> candidate_;
  Deadline logs_due_;
  Deadline last_save_;
  Event stopping_;
  TaskGroup copying_{TaskGroup::Failure::fatal};
};

}  // namespace clusterctl

// Tells a finished save from one that is under way, or was cut short. A script never says which it
// is, so this goes by what its earlier saves were like, and by when the files were written.
#pragma once

#include <set>

#include "agent/job/files/changes.hpp"
#include "agent/job/files/messages.hpp"
#include "common/model/job_host.hpp"

namespace clusterctl {

enum class Save {
  familiar,    // It has all that the last such save had.
  unfamiliar,  // Nothing is known to be missing.
  partial,     // Files that belong to it have not been written.
  cut_short,   // One of its files is.
};

struct Judgement {
  Save save = Save::familiar;
  std::string flaw;  // For the last two, in words.
  // It was written twice, so it may be all that the script means to save.
  bool is_repeated = false;
  bool is_uneven = false;  // Files that belong together were not written equally often.
  // A file has its writer's rank in its name, and other hosts have none.
  bool may_be_sharded = false;
  Duration length{};   // From its first write to its last.
  Duration max_gap{};  // Between files that belong together.
};

// `merged` is `previous` with the changes. `hosts` are those of the attempt.
Judgement judge_save(const FileVersions& previous, const FileChanges& changes,
                     const FileVersions& merged, const std::vector<JobHost>& hosts);

// While ranks run: whether a generation may be taken now. `idle` is the time since the ranks last
// made progress.
bool is_save_over(const Judgement& judgement, const WriteActivity& activity, Duration idle);

// How an attempt's ranks ended.
struct AttemptEnd {
  bool has_succeeded = false;  // Every rank exited with status 0, perhaps after it was asked to.
  Deadline time;               // When the end began.
  std::multimap<int, Deadline> kills;  // By place, when a signal ended a rank there.
  std::optional<int> first_killed;     // That place, if such a kill began the end.
  bool has_lost_host = false;
  bool has_lost_changes = false;  // That host was known to have some.
};

// Once the ranks are gone: why the changes cannot be a generation, or nothing if they can.
std::string find_interruption(const Judgement& judgement, const FileVersions& previous,
                              const FileChanges& changes, const AttemptEnd& end);

// A program that never pauses its writing has no saves, and dropping its changes would cost it
// hours. For such changes this removes those that may be cut short, and returns true.
bool keep_what_is_whole(FileChanges& changes, const FileVersions& previous, const AttemptEnd& end);

}  // namespace clusterctl

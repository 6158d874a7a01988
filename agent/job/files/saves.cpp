#include "agent/job/files/saves.hpp"

#include <algorithm>
#include <climits>

#include "common/os/files.hpp"
#include "common/text/printable.hpp"

namespace clusterctl {
namespace {

// A file below this is written by one call, so it is either empty or whole.
constexpr int64_t one_write_bytes = 8192;
constexpr int64_t large_bytes = int64_t{1} << 20;
// How long all hosts must have left their files alone.
constexpr Duration familiar_pause = 100ms;
constexpr Duration unfamiliar_pause = 400ms;  // And as long again as the save took.
// After this, a script that goes on working is taken to have saved all that it means to.
constexpr Duration unknown_limit = 60s;

// The files of one host that differ only in their numbers.
using Series = std::pair<std::string, int>;

Series series_of(const FileVersion& file) {
  return {pattern_of(file.name), file.place};
}

std::string_view extension_of(std::string_view name) {
  const size_t dot = name.rfind('.');
  return dot == std::string_view::npos || dot < name.rfind('/') ? "" : name.substr(dot);
}

// Files that are likely to be parts of one checkpoint have the same.
std::string kin_of(const std::string& pattern) {
  const std::string folder = parent_folder(pattern);
  return format_text("{}/{}", folder, contains(folder, "#") ? "" : extension_of(pattern));
}

std::string shown(const std::string& name) {
  return printable(name.substr(name.find('/') + 1));
}

// What the last generation to write a series had of it.
struct LastSave {
  int generation = 0;
  int files = 0;
  int64_t min_bytes = INT64_MAX;
  const FileVersion* example = nullptr;
};

std::map<Series, LastSave> last_saves(const FileVersions& previous) {
  std::map<Series, LastSave> saves;
  for (const FileVersion& file : previous) {
    if (file.is_log) continue;
    LastSave& last = saves[series_of(file)];
    if (file.generation < last.generation) continue;
    if (file.generation > last.generation) last = {file.generation};
    ++last.files;
    last.min_bytes = std::min(last.min_bytes, file.bytes);
    last.example = &file;
  }
  return saves;
}

// The size of the file that this one replaces or follows.
std::optional<int64_t> usual_bytes(const FileVersion& file, const FileVersions& previous,
                                   const std::map<Series, LastSave>& saves) {
  for (const FileVersion& old :
       std::ranges::equal_range(previous, file.name, {}, &FileVersion::name)) {
    if (old.place == file.place) return old.bytes;
  }
  const auto last = saves.find(series_of(file));
  return last == saves.end() ? std::nullopt : std::optional(last->second.min_bytes);
}

bool looks_cut_short(const FileChange& change, std::optional<int64_t> usual) {
  if (change.wholeness != Wholeness::unknown) return change.wholeness == Wholeness::cut_short;
  const int64_t bytes = change.file.bytes;
  if (!usual || change.file.is_link()) return false;
  return *usual <= one_write_bytes ? bytes == 0 && *usual > 0
                                   : bytes < *usual - *usual / 1000 - 256;
}

// A process that dies closes its files too.
bool may_be_closed_by_kill(const FileChange& change, std::optional<int64_t> usual,
                           const AttemptEnd& end) {
  const auto [first, last] = end.kills.equal_range(change.file.place);
  const bool is_at_kill = std::any_of(first, last, [&](const auto& kill) {
    return change.last > kill.second - 100ms && change.last < kill.second + 100ms;
  });
  if (!is_at_kill || change.wholeness == Wholeness::whole || change.file.bytes == usual)
    return false;
  return change.was_left_open || change.file.bytes >= one_write_bytes;
}

struct Written {
  int files = 0;
  int writes = 0;
  Deadline first = Deadline::max();
  Deadline last;
  bool is_in_place = false;
};

class Judge {
public:
  Judge(const FileVersions& previous, const FileChanges& changes, const std::vector<JobHost>& hosts)
      : previous_(previous), changes_(changes), hosts_(hosts), saves_(last_saves(previous)) {
    for (const FileChange& change : changes) {
      if (!change.is_part_of_save()) continue;
      Written& series = written_[series_of(change.file)];
      ++series.files;
      series.writes += change.writes;
      series.first = std::min(series.first, change.first);
      series.last = std::max(series.last, change.last);
      series.is_in_place |= change.replaces != ContentHash();
    }
  }

  Judgement judge(const FileVersions& merged) {
    const auto is_removal = [](const FileChange& one) { return one.kind == ChangeKind::removed; };
    // Some scripts remove the old checkpoint before they write the new one.
    if (written_.empty() && std::ranges::any_of(changes_, is_removal)) {
      find(Save::partial, "files were removed, and none was written");
    }
    compare_with_last_saves();
    compare_numbered_folders(merged);
    for (const FileChange& change : changes_) {
      if (!change.is_part_of_save()) continue;
      if (looks_cut_short(change, usual_bytes(change.file, previous_, saves_))) {
        find(Save::cut_short, shown(change.file.name) + " is cut short");
      }
      result_.may_be_sharded = result_.may_be_sharded || lacks_other_shards(change.file);
    }
    measure_timing();
    return result_;
  }

private:
  void find(Save save, std::string flaw = {}) {
    if (save <= result_.save) return;
    result_.save = save;
    result_.flaw = std::move(flaw);
  }

  void find_missing(const FileVersion& like) {
    find(Save::partial, format_text("{} has not written its file like {}", hosts_[like.place].name,
                                    shown(like.name)));
  }

  void compare_with_last_saves() {
    std::map<int, std::set<std::string>> kin_by_generation;
    std::map<std::string, int> generation_by_pattern;
    std::set<std::string> folders;
    int repeated = 0;
    int known = 0;
    for (const auto& [series, now] : written_) {
      const auto last = saves_.find(series);
      if (last == saves_.end()) {
        find(Save::unfamiliar);
        continue;
      }
      const LastSave& before = last->second;
      kin_by_generation[before.generation].insert(kin_of(series.first));
      generation_by_pattern[series.first] = before.generation;
      folders.insert(parent_folder(series.first));
      if (now.files < before.files) {
        now.is_in_place ? find_missing(*before.example) : find(Save::unfamiliar);
      }
      ++known;
      const int usual_writes = now.is_in_place ? now.files : before.files;
      if (now.writes >= 2 * usual_writes && now.last - now.first >= familiar_pause) ++repeated;
    }
    result_.is_repeated = known > 0 && repeated == known;

    for (const auto& [series, before] : saves_) {
      if (written_.contains(series) || series.second >= std::ssize(hosts_)) continue;
      const auto link_dest = generation_by_pattern.find(series.first);
      const auto together = kin_by_generation.find(before.generation);
      if (link_dest != generation_by_pattern.end() &&
          std::abs(link_dest->second - before.generation) <= 1) {
        find_missing(*before.example);
      } else if (together != kin_by_generation.end()) {
        // Otherwise it may be a file that is written once, at the start.
        const bool belongs =
            before.example->is_rewritten || together->second.contains(kin_of(series.first)) ||
            (before.example->bytes >= large_bytes && folders.contains(parent_folder(series.first)));
        belongs ? find_missing(*before.example) : find(Save::unfamiliar);
      }
    }
  }

  // checkpoint-20/ is not done while it has only a part of what checkpoint-10/ had.
  void compare_numbered_folders(const FileVersions& merged) {
    std::map<std::string, const FileChange*> newest;
    for (const FileChange& change : changes_) {
      const std::string pattern = pattern_of(parent_folder(change.file.name));
      if (!change.is_part_of_save() || !contains(pattern, "#")) continue;
      const FileChange*& latest = newest[pattern];
      if (latest == nullptr || change.last > latest->last) latest = &change;
    }
    for (const auto& [pattern, change] : newest) {
      compare_folder(pattern, parent_folder(change->file.name), merged);
    }
  }

  void compare_folder(const std::string& pattern, const std::string& folder,
                      const FileVersions& merged) {
    const auto is_in = [&](const FileVersion& file, const std::string& which) {
      return !file.is_log && file.place < std::ssize(hosts_) && is_below(file.name, which) &&
             file.name.rfind('/') == which.size();
    };
    const FileVersion* model = nullptr;
    const FileVersions& models = previous_.empty() ? merged : previous_;
    for (const FileVersion& file : models) {
      const std::string own = file.name.substr(0, file.name.rfind('/'));
      if (own == folder || !is_in(file, own) || pattern_of(own) != pattern) continue;
      if (model == nullptr || file.generation > model->generation) model = &file;
    }
    if (model == nullptr) return;
    const std::string model_folder = parent_folder(model->name);
    std::map<Series, std::pair<int, const FileVersion*>> lacking;
    for (const FileVersion& file : models) {
      if (is_in(file, model_folder))
        lacking[series_of(file)] = {lacking[series_of(file)].first + 1, &file};
    }
    for (const FileVersion& file : merged) {
      if (is_in(file, folder) && --lacking[series_of(file)].first < 0) return;
    }
    for (const auto& [series, count] : lacking) {
      if (count.first > 0) find_missing(*count.second);
    }
  }

  bool lacks_other_shards(const FileVersion& file) const {
    if (file.place >= std::ssize(hosts_) || hosts_.size() < 2) return false;
    // Lightning's "epoch=0" is no rank.
    std::string numbers = file.name.substr(file.name.rfind('/'));
    numbers.resize(std::min(numbers.size(), numbers.find("epoch")));
    std::ranges::replace_if(numbers, [](char letter) { return letter < '0' || letter > '9'; }, ' ');
    const auto is_rank = [&](const std::string& digits) {
      return parse_integer(digits) == hosts_[file.place].first_rank;
    };
    if (std::ranges::none_of(words(numbers), is_rank)) return false;
    const std::string pattern = pattern_of(file.name);
    return std::distance(written_.lower_bound({pattern, 0}),
                         written_.lower_bound({pattern, INT_MAX})) < std::ssize(hosts_);
  }

  void measure_timing() {
    std::map<std::string, std::vector<const Written*>> families;
    Written all;
    for (const auto& [series, now] : written_) {
      families[kin_of(series.first)].push_back(&now);
      all.first = std::min(all.first, now.first);
      all.last = std::max(all.last, now.last);
    }
    if (!written_.empty()) result_.length = std::chrono::ceil<Duration>(all.last - all.first);
    for (auto& [kin, members] : families) {
      std::ranges::sort(members, {}, &Written::last);
      for (size_t i = 1; i < members.size(); ++i) {
        const Written& earlier = *members[i - 1];
        const Written& later = *members[i];
        result_.max_gap =
            std::max(result_.max_gap, std::chrono::ceil<Duration>(later.last - earlier.last));
        result_.is_uneven |= earlier.writes != later.writes && later.first < later.last;
      }
    }
  }

  const FileVersions& previous_;
  const FileChanges& changes_;
  const std::vector<JobHost>& hosts_;
  std::map<Series, LastSave> saves_;
  std::map<Series, Written> written_;
  Judgement result_;
};

}  // namespace

Judgement judge_save(const FileVersions& previous, const FileChanges& changes,
                     const FileVersions& merged, const std::vector<JobHost>& hosts) {
  return Judge(previous, changes, hosts).judge(merged);
}

bool is_save_over(const Judgement& judgement, const WriteActivity& activity, Duration idle) {
  const Duration calm(activity.calm_ms);
  const Duration steady(activity.steady_ms);
  const bool has_gone_on = steady - idle >= unknown_limit;
  if (judgement.save == Save::partial && !judgement.is_repeated && !has_gone_on) return false;
  if (judgement.save == Save::cut_short && !has_gone_on) return false;

  // A script that rewrites the same files without a pause gets ever less of one.
  const int64_t halvings = std::clamp<int64_t>((steady - calm - 1s) / 500ms, 0, 20);
  Duration pause = familiar_pause;
  if (judgement.save != Save::familiar) {
    pause = unfamiliar_pause + std::min(judgement.length, unknown_limit / 2);
    if (judgement.may_be_sharded) pause += 2s;
  }
  // The gap between two saves is longer than any inside one.
  const bool never_pauses = steady - calm >= max_unrest;
  const Duration gap = never_pauses ? 0ms : std::min(judgement.max_gap, unknown_limit);
  return !activity.is_writing && calm >= std::max(pause / (int64_t{1} << halvings), gap);
}

std::string find_interruption(const Judgement& judgement, const FileVersions& previous,
                              const FileChanges& changes, const AttemptEnd& end) {
  if (end.has_succeeded) return {};
  if (judgement.save == Save::cut_short) return judgement.flaw;
  if (judgement.save == Save::partial && !judgement.is_repeated) return judgement.flaw;

  const auto saves = last_saves(previous);
  std::optional<Deadline> last_write;
  bool are_marks_of_killed = true;
  for (const FileChange& change : changes) {
    if (!change.is_part_of_save()) continue;
    if (may_be_closed_by_kill(change, usual_bytes(change.file, previous, saves), end)) {
      return shown(change.file.name) + " was open when its rank was killed";
    }
    last_write = std::max(last_write.value_or(change.last), change.last);
    are_marks_of_killed &=
        change.file.bytes < one_write_bytes && change.file.place == end.first_killed;
  }
  if (!last_write) return {};
  if (end.has_lost_changes) return "part of it was on the host that was lost";
  const auto pause = end.time - *last_write;
  if (judgement.is_uneven && (pause < judgement.max_gap || end.has_lost_host)) {
    return "some of its files belong to the previous save";
  }
  if (judgement.save != Save::unfamiliar) return {};
  if (judgement.may_be_sharded && (end.has_lost_host || (end.first_killed && pause < 1s))) {
    return "only some hosts have written their part";
  }
  return end.first_killed && pause < 20ms && !are_marks_of_killed ? "it was still being written"
                                                                  : "";
}

bool keep_what_is_whole(FileChanges& changes, const FileVersions& previous, const AttemptEnd& end) {
  constexpr auto max_save = 10min;
  Deadline first = Deadline::max();
  Deadline last;
  for (const FileChange& change : changes) {
    if (!change.is_part_of_save()) continue;
    first = std::min(first, change.last);
    last = std::max(last, change.last);
  }
  if (first == Deadline::max() || last - first < max_save) return false;
  const auto saves = last_saves(previous);
  std::erase_if(changes, [&](const FileChange& change) {
    return change.is_part_of_save() &&
           (change.wholeness == Wholeness::cut_short ||
            may_be_closed_by_kill(change, usual_bytes(change.file, previous, saves), end));
  });
  return true;
}

}  // namespace clusterctl

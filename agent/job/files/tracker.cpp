#include "agent/job/files/tracker.hpp"

#include <sys/inotify.h>

#include <algorithm>

#include "common/os/files.hpp"
#include "common/os/portable.hpp"
#include "common/os/walk.hpp"

namespace clusterctl {
namespace {

constexpr size_t max_patterns = 10'000;

template <class Sorted>
auto all_below(Sorted& names, const std::string& folder) {
  // "0" follows "/".
  return std::ranges::subrange(names.lower_bound(folder + "/"), names.lower_bound(folder + "0"));
}

template <class Value>
void add_names_below(const std::map<std::string, Value>& files, const std::string& folder,
                     Strings& names) {
  for (const auto& [name, file] : all_below(files, folder)) names.push_back(name);
}

std::optional<bool> is_being_written(const std::string& path) {
  const Fd file = open_without_waiting(path);
  if (!file || examine_file(path).bytes < 0) return false;
  return is_open_for_writing(file);
}

int64_t milliseconds_between(Deadline from, Deadline to) {
  return std::clamp<int64_t>(std::chrono::duration_cast<Duration>(to - from).count(), 0, INT32_MAX);
}

}  // namespace

bool has_log_name(std::string_view name) {
  const std::string_view last = name.substr(name.rfind('/') + 1);
  return contains(last, ".tfevents.") || contains(last, ".log.") ||
         std::ranges::any_of(
             std::array{".log", "log.txt", ".out", ".err", ".csv", ".tsv", ".jsonl", ".wandb"},
             [&](const char* ending) { return last.ends_with(ending); });
}

Tracker::Tracker(JobFolders folders, Strings shared, std::string_view index)
    : folders_(std::move(folders)), shared_(std::move(shared)) {
  visit_records(index, 2, [this](FileVersion file, std::span<const int64_t> more) {
    if (folders_.folder_of(file.name).empty() || folders_.is_left_out(file.name)) return;
    const bool is_own = static_cast<FileState>(more[1]) == FileState::written_here;
    known_[std::move(file.name)] = {file.hash, file.bytes, more[0],    file.mode,
                                    is_own,    false,      file.is_log};
  });
  for (const auto& [name, path] : folders_.paths()) unread_.insert(name);
  tasks_.spawn(follow_events());
  tasks_.spawn(read_unwatched());
}

Task<> Tracker::follow_events() {
  while (true) {
    co_await watch_.await_events();
    co_await catch_up();
    // The kernel merges a file's writes meanwhile.
    co_await sleep_for(4ms);
    co_await catch_up();
  }
}

Task<> Tracker::read_unwatched() {
  for (Duration pause = 500ms;;) {
    co_await sleep_for(pause);
    if (unwatched_.empty()) continue;
    const Deadline start = Clock::now();
    co_await catch_up(true);
    pause = std::max<Duration>(500ms, std::chrono::ceil<Duration>(200 * (Clock::now() - start)));
  }
}

Task<> Tracker::catch_up(bool reads_shared) {
  // Without its own tasks, it would miss changes and take the folders for saved.
  tasks_.rethrow_failure();
  const Deadline start = Clock::now();
  if (reads_shared) unread_.insert(unwatched_.begin(), unwatched_.end());
  while (true) {
    for (const FolderEvent& event : watch_.take_events()) take(event);
    if (unread_.empty()) break;
    read_folder(unread_.extract(unread_.begin()).value());
    co_await yield();
  }
  if (reads_shared) last_reading_ = start;
}

void Tracker::take(const FolderEvent& event) {
  const auto is = [&](uint32_t kinds) { return (event.mask & kinds) != 0; };
  if (event.name.empty()) {
    unread_.insert(subfolders_.begin(), subfolders_.end());
  } else if (is(IN_IGNORED)) {
    // No parent tells of a folder at the top that is made again.
    if (folders_.paths().contains(event.name)) unwatched_.insert(event.name);
  } else if (folders_.is_left_out(event.name)) {
    return;
  } else if (is(IN_ISDIR)) {
    take_of_folder(event);
  } else if (is(IN_DELETE | IN_MOVED_FROM)) {
    forget_file(event.name);
  } else {
    TouchedFile& file = touch(event.name);
    if (is(IN_CREATE | IN_MODIFY) && !std::exchange(file.is_open, true)) file.opened = file.last;
    if (!is(IN_CLOSE_WRITE)) file.modified = file.last;
    if (!is(IN_CLOSE_WRITE | IN_MOVED_TO)) return;
    file.is_open = false;
    // Each new part of a large save shows that it goes on.
    constexpr int64_t large_bytes = int64_t{16} << 20;
    if (++file.writes == 1 && !file.is_log &&
        examine_file(folders_.path_of(event.name)).bytes >= large_bytes) {
      last_novelty_ = file.last;
    }
  }
}

void Tracker::take_of_folder(const FolderEvent& event) {
  const Deadline now = Clock::now();
  if ((event.mask & (IN_DELETE | IN_MOVED_FROM)) != 0) {
    forget_folder(event.name);
    moved_folder_ = {event.cookie, event.name};
    return;
  }
  unread_.insert(event.name);
  if ((event.mask & IN_MOVED_TO) == 0 || event.cookie != moved_folder_.first) return;
  // What looked like a removal is the first half of this.
  if (!folder_changes_.empty() && folder_changes_.back().file.name == moved_folder_.second) {
    folder_changes_.pop_back();
  }
  folder_changes_.push_back({.kind = ChangeKind::folder_renamed,
                             .file = {.name = moved_folder_.second},
                             .new_name = event.name,
                             .first = now,
                             .last = now});
}

void Tracker::read_folder(const std::string& name) {
  const std::string path = folders_.path_of(name);
  const bool is_watched = watch_.add(name, path) && !contains(shared_, folders_.folder_of(name));
  std::set<std::string, std::less<>> present;
  const bool is_read = visit_folder(path, [&](const std::string& entry, const struct stat& info) {
    const std::string inner = name + "/" + entry;
    if (folders_.is_left_out(inner)) return;
    present.insert(entry);
    if (S_ISDIR(info.st_mode)) {
      if (!subfolders_.contains(inner)) unread_.insert(inner);
    } else if (S_ISREG(info.st_mode) || S_ISLNK(info.st_mode)) {
      compare(inner, info);
    }
  });
  // What cannot be read is not thereby removed.
  if (!is_read && errno != ENOENT && errno != ENOTDIR) return;
  if (is_read || folders_.paths().contains(name)) {
    subfolders_.insert(name);
    is_watched ? void(unwatched_.erase(name)) : void(unwatched_.insert(name));
  }

  Strings gone;
  const auto entry_of = [&](std::string_view inner) {
    inner.remove_prefix(name.size() + 1);
    return inner.substr(0, inner.find('/'));
  };
  for (const std::string& inner : all_below(subfolders_, name)) {
    if (parent_folder(inner) == name && !present.contains(entry_of(inner))) gone.push_back(inner);
  }
  for (const auto& folder : std::exchange(gone, {})) forget_folder(folder);
  for (const auto& [inner, file] : all_below(known_, name)) {
    const auto touched = touched_.find(inner);
    const bool is_known_gone = touched != touched_.end() && touched->second.stamp == 0;
    if (!present.contains(entry_of(inner)) && !is_known_gone) gone.push_back(inner);
  }
  for (const auto& [inner, file] : all_below(touched_, name)) {
    if (!present.contains(entry_of(inner)) && !known_.contains(inner)) gone.push_back(inner);
  }
  for (const auto& file : gone) forget_file(file);
}

void Tracker::compare(const std::string& name, const struct stat& info) {
  const int64_t stamp = stamp_of(info);
  if (const auto touched = touched_.find(name); touched != touched_.end()) {
    if (touched->second.stamp == stamp) return;
  } else if (const auto known = known_.find(name); known != known_.end()) {
    if (known->second.stamp == stamp) return;
  } else if (folders_.is_code(name, info)) {
    known_[name] = {.bytes = info.st_size, .stamp = stamp, .is_code = true};
    return;
  }
  TouchedFile& file = touch(name);
  file.stamp = stamp;
  file.modified = file.last;
  // It may have been opened before its folder was watched.
  if (!file.is_open && is_being_written(folders_.path_of(name)) == true) {
    file.is_open = true;
    file.opened = file.last;
  }
}

void Tracker::forget_folder(const std::string& name) {
  watch_.remove(name);
  for (auto* names : {&subfolders_, &unwatched_, &unread_}) {
    const auto below = all_below(*names, name);
    names->erase(below.begin(), below.end());
    names->erase(name);
  }
  Strings files;
  add_names_below(known_, name, files);
  add_names_below(touched_, name, files);
  for (const auto& file : files) forget_file(file);
  // A program may make and remove folders for ever, and write no file.
  constexpr size_t max_changes = 10'000;
  const Deadline now = Clock::now();
  if (folder_changes_.size() < max_changes) {
    folder_changes_.push_back(
        {.kind = ChangeKind::folder_removed, .file = {.name = name}, .first = now, .last = now});
  }
}

void Tracker::forget_file(const std::string& name) {
  const auto known = known_.find(name);
  const bool is_in_generation = known != known_.end() && !known->second.is_code;
  if (known != known_.end() && !is_in_generation) known_.erase(known);
  if (!is_in_generation && !touched_.contains(name)) return;
  TouchedFile& file = touch(name);
  file.is_open = false;
  file.stamp = 0;
  if (!is_in_generation) touched_.erase(name);
}

TouchedFile& Tracker::touch(const std::string& name) {
  const Deadline now = Clock::now();
  const auto [entry, is_first] = touched_.try_emplace(name);
  TouchedFile& file = entry->second;
  if (is_first) file = {.first = now, .modified = now, .is_log = has_log_name(name)};
  file.last = now;
  file.event = ++events_;
  file.is_new = true;
  if (file.is_log) return file;
  ++save_events_;
  last_change_ = now;
  if (touched_patterns_.size() < max_patterns &&
      touched_patterns_.insert(pattern_of(name)).second) {
    last_novelty_ = now;
  }
  return file;
}

// A file that stays open and grows slowly is a log, unless it is like those that were saved before.
void Tracker::classify(const std::string& name, TouchedFile& file) const {
  const std::string path = folders_.path_of(name);
  if (is_being_written(path) == false) file.is_open = false;
  const Deadline now = Clock::now();
  const auto open_for = now - file.opened;
  if (!file.is_open || open_for < 500ms) return;
  constexpr int64_t slow_bytes_per_s = 1'000'000;
  const int64_t bytes = examine_file(path).bytes;
  const auto known = known_.find(name);
  const bool was_log = known != known_.end() && known->second.is_log;
  const bool is_slow = bytes / slow_bytes_per_s < open_for / 1s || now - file.modified >= 10s;
  if (saved_patterns_.contains(pattern_of(name))) {
    // A save would have emptied it first.
    file.is_log =
        open_for >= 10s && is_slow && known != known_.end() && bytes > known->second.bytes;
  } else {
    file.is_log = was_log || name.ends_with(".txt") ||
                  (is_slow && open_for >= (bytes < slow_bytes_per_s ? 2s : 10s));
  }
}

WriteActivity Tracker::activity() {
  WriteActivity activity{.events = save_events_};
  for (auto& [name, file] : touched_) {
    if (file.is_open && !file.is_log) classify(name, file);
    (file.is_log ? activity.has_new_logs : activity.has_changes) |= file.is_new;
    activity.is_writing |= file.is_open && !file.is_log;
  }
  if (!activity.has_changes) return activity;
  const Deadline now = Clock::now();
  activity.calm_ms = milliseconds_between(last_change_, unwatched_.empty() ? now : last_reading_);
  activity.steady_ms = milliseconds_between(last_novelty_, now);
  return activity;
}

FileChanges Tracker::folder_changes() const {
  FileChanges changes = folder_changes_;
  // One that was made again holds the next save, and what other hosts write there stays.
  for (FileChange& change : changes) {
    const bool is_back = subfolders_.contains(change.file.name);
    if (change.kind == ChangeKind::folder_removed && is_back) change.file.name.clear();
  }
  return changes;
}

void Tracker::commit(const std::vector<CapturedFile>& files, size_t folder_changes) {
  const auto taken = static_cast<ptrdiff_t>(std::min(folder_changes, folder_changes_.size()));
  folder_changes_.erase(folder_changes_.begin(), folder_changes_.begin() + taken);
  for (const CapturedFile& captured : files) {
    const FileVersion& file = captured.change.file;
    if (captured.change.kind == ChangeKind::removed) {
      known_.erase(file.name);
    } else if (!captured.has_changed) {
      if (known_.contains(file.name)) known_[file.name].stamp = captured.stamp;
    } else {
      known_[file.name] = {file.hash, file.bytes, captured.stamp, file.mode,
                           true,      false,      file.is_log};
      if (!file.is_log && saved_patterns_.size() < max_patterns) {
        saved_patterns_.insert(pattern_of(file.name));
      }
    }
    const auto touched = touched_.find(file.name);
    if (touched == touched_.end()) {
      // It was removed after it was copied.
      if (known_.contains(file.name)) touch(file.name);
    } else if (touched->second.event != captured.event) {
      touched->second.writes = std::max(0, touched->second.writes - captured.change.writes);
      touched->second.first = touched->second.last;
    } else if (touched->second.is_open) {
      touched->second.is_new = false;
    } else {
      touched_.erase(touched);
    }
  }
  touched_patterns_.clear();
  last_novelty_ = Clock::now();
}

Task<> Tracker::start_over(std::map<std::string, KnownFile> known, bool reads_all) {
  known_ = std::move(known);
  touched_.clear();
  touched_patterns_.clear();
  for (const auto& [name, file] : known_) {
    if (!file.is_log && !file.is_code && saved_patterns_.size() < max_patterns) {
      saved_patterns_.insert(pattern_of(name));
    }
  }
  if (reads_all) {
    while (!watch_.take_events().empty()) continue;
    unread_ = subfolders_;
    co_await catch_up();
  }
  folder_changes_.clear();
}

std::string Tracker::encode_index() const {
  std::string text;
  for (const auto& [name, file] : known_) {
    if (file.is_code) continue;
    const FileState state = file.is_own ? FileState::written_here : FileState::copied_here;
    append_record(text,
                  {.name = name,
                   .hash = file.hash,
                   .bytes = file.bytes,
                   .mode = file.mode,
                   .is_log = file.is_log},
                  {file.stamp, static_cast<int64_t>(state)});
  }
  return text;
}

}  // namespace clusterctl

#include "agent/job/files/capture.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "common/async/thread.hpp"
#include "common/os/portable.hpp"

namespace clusterctl {
namespace {

// torch.save and NumPy's savez write zip files, which end with a directory.
Wholeness wholeness_of(const Fd& file, const FileVersion& version) {
  constexpr int64_t end_bytes = 1024;
  const auto end = [&] {
    return read_range(file, std::max<int64_t>(0, version.bytes - end_bytes), end_bytes);
  };
  const std::string start = read_range(file, 0, 4);
  if (start == "PK\3\4") return contains(end(), "PK\5\6") ? Wholeness::whole : Wholeness::cut_short;
  if (!version.name.ends_with(".json") || start.find_first_of("{[") != 0) return Wholeness::unknown;
  const bool is_closed = trim(end()).ends_with(start[0] == '{' ? '}' : ']');
  return is_closed ? Wholeness::whole : Wholeness::cut_short;
}

class Copier {
public:
  Copier(const ContentStore& store, Capture& capture) : store_(store), capture_(capture) {}

  // False if it cannot be part of a generation.
  bool copy(const std::string& path, CapturedFile& captured) {
    FileVersion& file = captured.change.file;
    const auto draft = store_.make_draft();
    if (file.is_link()) {
      std::error_code gone;
      const std::string target = std::filesystem::read_symlink(path, gone);
      ContentHasher hasher;
      hasher.add(target);
      draft->append(target);
      file.hash = hasher.result();
    } else {
      const Fd source = open_without_waiting(path);
      if (!source) {
        capture_.is_whole &= errno == EACCES;
        return false;
      }
      const int64_t listed_bytes = std::exchange(file.bytes, 0);
      const ByteSink sink = [&](std::string_view bytes) {
        draft->append(bytes);
        file.bytes += std::ssize(bytes);
      };
      file.hash = read_hashing(source, sink, listed_bytes);
      if (!file.is_log) captured.change.wholeness = wholeness_of(source, file);
    }
    struct stat now{};
    if (!file.is_log && (::lstat(path.c_str(), &now) != 0 || stamp_of(now) != captured.stamp)) {
      capture_.is_whole = false;
      return false;
    }
    if (!store_.has(file)) {
      draft->commit_unsynced(store_.path_of(file.hash));
      capture_.stored.push_back(store_.path_of(file.hash));
    }
    return true;
  }

private:
  const ContentStore& store_;
  Capture& capture_;
};

CapturedFile describe_touch(const std::string& name, const TouchedFile& touched,
                            const Tracker& tracker) {
  const auto known = tracker.known().find(name);
  CapturedFile captured{
      .change = {.file = {.name = name, .is_log = touched.is_log},
                 .replaces = known != tracker.known().end() ? known->second.hash : ContentHash(),
                 .writes = touched.writes,
                 .first = touched.first,
                 .last = touched.last,
                 .was_left_open = touched.last - touched.modified >= 20ms},
      .event = touched.event};
  struct stat info{};
  const bool is_there = ::lstat(tracker.folders().path_of(name).c_str(), &info) == 0;
  if (is_there && (S_ISREG(info.st_mode) || S_ISLNK(info.st_mode))) {
    FileVersion& file = captured.change.file;
    file.bytes = info.st_size;
    file.modified_us = modified_us_of(info);
    file.mode = static_cast<int>(info.st_mode);
    captured.stamp = stamp_of(info);
  } else {
    captured.change.kind = ChangeKind::removed;
    captured.has_changed = captured.change.replaces != ContentHash();
  }
  return captured;
}

const std::string& name_of_captured(const CapturedFile& captured) {
  return captured.change.file.name;
}

}  // namespace

std::string Capture::encode_changes() const {
  const Deadline now = Clock::now();
  std::string text;
  for (const CapturedFile& file : files) {
    if (file.has_changed) append_change(text, file.change, now);
  }
  for (const FileChange& change : folder_changes) {
    if (!change.file.name.empty()) append_change(text, change, now);
  }
  return text;
}

Task<Capture> capture_changes(const Tracker& tracker, ContentStore store, Capture earlier) {
  const auto capture = std::make_shared<Capture>();
  capture->folder_changes = tracker.folder_changes();
  capture->files.reserve(tracker.touched().size());
  int64_t bytes = 0;
  for (const auto& [name, touched] : tracker.touched()) {
    if (!touched.is_new) continue;
    CapturedFile& now = capture->files.emplace_back(describe_touch(name, touched, tracker));
    for (const CapturedFile& before :
         std::ranges::equal_range(earlier.files, name, {}, name_of_captured)) {
      if (before.event != now.event || before.stamp != now.stamp || !store.has(before.change.file))
        continue;
      now.change.file.hash = before.change.file.hash;
      now.change.file.bytes = before.change.file.bytes;
      now.change.wholeness = before.change.wholeness;
    }
    if (!now.change.file.has_hash()) bytes += now.change.file.bytes;
  }
  earlier = {};

  const std::function<void()> copy_all = [capture, store, bytes, paths = tracker.folders()] {
    store.require_room(bytes);
    Copier copier(store, *capture);
    for (CapturedFile& file : capture->files) {
      if (file.change.kind != ChangeKind::written || file.change.file.has_hash()) continue;
      file.has_changed = copier.copy(paths.path_of(file.change.file.name), file);
      if (!file.has_changed) file.change.file.hash = {};
    }
  };
  if (!capture->files.empty()) co_await await_disk(bytes, copy_all);

  for (CapturedFile& file : capture->files) {
    FileChange& change = file.change;
    const auto known = tracker.known().find(change.file.name);
    if (change.writes == 0 && known != tracker.known().end() &&
        known->second.hash == change.file.hash && known->second.mode == change.file.mode) {
      file.has_changed = false;
    }
    change.writes = std::max(1, change.writes);
  }
  co_return std::move(*capture);
}

Task<> await_disk(int64_t bytes, std::function<void()> work) {
  constexpr int64_t slowest_bytes_per_ms = 1000;
  try {
    co_await within(10min + Duration(bytes / slowest_bytes_per_ms), on_a_thread(std::move(work)));
  } catch (const Timeout&) {
    throw Error("copying the job's files makes no progress", "look for a hung mount on that host");
  }
}

}  // namespace clusterctl

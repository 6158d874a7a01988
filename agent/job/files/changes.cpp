#include "agent/job/files/changes.hpp"

#include <algorithm>
#include <bit>
#include <set>

namespace clusterctl {
namespace {

constexpr size_t numbers_of_change = 8;
using HashHalves = std::array<int64_t, 2>;

// A barrier is all that lies between one host's write and another's rename, and each is noticed
// late.
constexpr Duration noticing_delay = 50ms;

int64_t age_ms(Deadline time, Deadline now) {
  return std::chrono::duration_cast<Duration>(now - time).count();
}

void carry_along(const FileChange& folder, const std::set<int>& did_the_same, FileVersions& files,
                 FileChanges& changes) {
  const std::string& from = folder.file.name;
  const bool is_rename = folder.kind == ChangeKind::folder_renamed;
  const auto follow = [&](FileVersion& file) {
    if (!is_below(file.name, from) || did_the_same.contains(file.place)) return;
    file.name = is_rename ? folder.new_name + file.name.substr(from.size()) : "";
  };
  std::ranges::for_each(files, follow);
  const Deadline time = is_rename ? folder.last + noticing_delay : folder.last;
  for (FileChange& change : changes) {
    if (change.kind == ChangeKind::written && change.last <= time) follow(change.file);
  }
}

void apply_folder_changes(FileVersions& files, FileChanges& changes) {
  const auto is_of_folder = [](const FileChange& one) {
    return one.kind >= ChangeKind::folder_removed;
  };
  FileChanges folders;
  std::ranges::copy_if(changes, std::back_inserter(folders), is_of_folder);
  std::ranges::stable_sort(folders, {}, &FileChange::last);
  std::map<std::pair<std::string, ChangeKind>, std::set<int>> places;
  for (const FileChange& one : folders) places[{one.file.name, one.kind}].insert(one.file.place);
  for (const FileChange& one : folders) {
    const std::set<int>& doers = places[{one.file.name, one.kind}];
    if (one.file.place == *doers.begin()) carry_along(one, doers, files, changes);
  }
  std::erase_if(files, [](const FileVersion& file) { return file.name.empty(); });
  std::erase_if(changes,
                [&](const FileChange& one) { return one.file.name.empty() || is_of_folder(one); });
}

}  // namespace

void append_change(std::string& text, const FileChange& change, Deadline now) {
  const auto halves = std::bit_cast<HashHalves>(change.replaces);
  const auto append = [&](const FileVersion& file) {
    append_record(text, file,
                  {static_cast<int64_t>(change.kind), halves[0], halves[1], change.writes,
                   age_ms(change.first, now), age_ms(change.last, now),
                   change.was_left_open ? 1 : 0, static_cast<int64_t>(change.wholeness)});
  };
  append(change.file);
  if (change.kind == ChangeKind::folder_renamed) append({.name = change.new_name});
}

void add_changes(FileChanges& changes, std::string_view text, int place, Deadline now) {
  bool is_new_name = false;
  visit_records(text, numbers_of_change, [&](FileVersion file, std::span<const int64_t> more) {
    if (std::exchange(is_new_name, false)) {
      changes.back().new_name = std::move(file.name);
      return;
    }
    file.place = place;
    changes.push_back({.kind = static_cast<ChangeKind>(more[0]),
                       .file = std::move(file),
                       .replaces = std::bit_cast<ContentHash>(HashHalves{more[1], more[2]}),
                       .writes = static_cast<int>(more[3]),
                       .first = now - Duration(more[4]),
                       .last = now - Duration(more[5]),
                       .was_left_open = more[6] != 0,
                       .wholeness = static_cast<Wholeness>(more[7])});
    is_new_name = changes.back().kind == ChangeKind::folder_renamed;
  });
}

FileVersions apply_changes(FileVersions files, FileChanges& changes, int generation) {
  std::set<std::string> earlier_patterns;
  for (const FileVersion& file : files) earlier_patterns.insert(pattern_of(file.name));
  apply_folder_changes(files, changes);

  const auto name_of = [](const FileChange& change) -> const std::string& {
    return change.file.name;
  };
  std::ranges::stable_sort(changes, {}, name_of);
  // A write replaces the writer's own version, and any that it started from.
  std::erase_if(files, [&](const FileVersion& file) {
    return std::ranges::any_of(
        std::ranges::equal_range(changes, file.name, {}, name_of), [&](const FileChange& change) {
          return change.file.place == file.place || change.replaces == file.hash;
        });
  });
  for (const FileChange& change : changes) {
    if (change.kind != ChangeKind::written) continue;
    FileVersion& file = files.emplace_back(change.file);
    file.generation = generation;
    file.is_rewritten = earlier_patterns.contains(pattern_of(file.name));
  }
  std::ranges::sort(files, [](const FileVersion& left, const FileVersion& right) {
    return std::tie(left.name, left.place, right.generation) <
           std::tie(right.name, right.place, left.generation);
  });
  const auto is_same = [](const FileVersion& left, const FileVersion& right) {
    return left.place == right.place && left.name == right.name;
  };
  files.erase(std::ranges::unique(files, is_same).begin(), files.end());
  return files;
}

std::string pattern_of(std::string_view name) {
  std::string pattern;
  // The first part names the folder, as "sync-0" does.
  bool is_inside = false;
  for (const char letter : name) {
    is_inside |= letter == '/';
    if (!is_inside || letter < '0' || letter > '9') {
      pattern += letter;
    } else if (!pattern.ends_with('#')) {
      pattern += '#';
    }
  }
  return pattern;
}

}  // namespace clusterctl

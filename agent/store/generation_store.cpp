#include "agent/store/generation_store.hpp"

#include <unistd.h>

#include <algorithm>

#include "agent/store/layout.hpp"
#include "common/os/self.hpp"
#include "common/text/error.hpp"

namespace clusterctl {
namespace {

const std::string manifest_prefix = "manifest-";

// A damaged one counts as absent, since the other hosts have theirs.
std::optional<GenerationInfo> read_head(const std::string& path) {
  constexpr size_t max_head = 4096;
  const std::string start = read_file(path, max_head).value_or("");
  std::string_view rest = start;
  try {
    return take_manifest_head(rest);
  } catch (const Error& error) {
    if (!error.fix().empty()) throw;
    return std::nullopt;
  }
}

}  // namespace

GenerationStore::GenerationStore(const std::string& job_folder, bool is_hosts_own)
    : folder_(job_folder + "/generations" + (is_hosts_own ? "." + own_hostname() : "")) {}

GenerationStore GenerationStore::of_job(const std::string& job_id) {
  for (const bool is_hosts_own : {true, false}) {
    for (const auto& jobs : job_stores()) {
      GenerationStore store(jobs + "/" + job_id, is_hosts_own);
      if (is_folder(store.folder())) return store;
    }
  }
  return {make_store_folder("jobs") + "/" + job_id, false};
}

StoredGenerations GenerationStore::describe() const {
  StoredGenerations stored{.delivered = read_head(folder_ + "/delivered"),
                           .on_disk = read_head(folder_ + "/index"),
                           .is_closed = !is_file(folder_ + "/unclosed"),
                           .content_folder = content().folder(),
                           .free_bytes = free_bytes(folder_)};
  for (const auto& name : list_folder(folder_)) {
    if (!name.starts_with(manifest_prefix)) continue;
    if (const auto head = read_head(folder_ + "/" + name)) stored.generations.push_back(*head);
  }
  std::ranges::sort(stored.generations,
                    [](const auto& left, const auto& right) { return right.is_older_than(left); });
  return stored;
}

std::optional<GenerationSummary> GenerationStore::summarize() const {
  if (!is_folder(folder_)) return std::nullopt;
  const StoredGenerations stored = describe();
  if (stored.generations.empty()) return std::nullopt;
  GenerationSummary summary{.newest = stored.generations.front(), .safe = stored.delivered};
  for (const GenerationInfo& one : stored.generations) {
    if (one.is_safe && (!summary.safe || summary.safe->is_older_than(one))) summary.safe = one;
  }
  if (summary.safe) summary.safe_age_us = wall_clock_us() - summary.safe->taken_us;
  return summary;
}

std::string GenerationStore::read_manifest(const GenerationInfo& generation) const {
  const std::string path = folder_ + "/" + manifest_prefix + generation.id();
  auto text = read_file(path, SIZE_MAX);
  if (!text) throw_errno("cannot read " + path);
  return std::move(*text);
}

void GenerationStore::write_manifest(const GenerationInfo& generation,
                                     std::string_view records) const {
  write(manifest_prefix + generation.id(), manifest_head(generation), records);
}

void GenerationStore::remove_manifest(const GenerationInfo& generation) const {
  ::unlink((folder_ + "/" + manifest_prefix + generation.id()).c_str());
}

std::optional<std::string> GenerationStore::read_index() const {
  if (!read_head(folder_ + "/index")) return std::nullopt;
  auto text = read_file(folder_ + "/index", SIZE_MAX);
  if (text) text->erase(0, text->find('\n') + 1);
  return text;
}

void GenerationStore::write_index(const GenerationInfo& generation,
                                  std::string_view records) const {
  write("index", manifest_head(generation), records);
}

void GenerationStore::set_closed(bool is_closed) const {
  if (is_closed) {
    ::unlink((folder_ + "/unclosed").c_str());
  } else {
    write("unclosed", "", "");
  }
}

void GenerationStore::mark_delivered(const GenerationInfo& generation) const {
  if (is_folder(folder_)) write("delivered", manifest_head(generation), "");
}

void GenerationStore::write(const std::string& name, std::string_view head,
                            std::string_view records) const {
  make_private_folders(folder_);
  AtomicFile file(folder_ + "/" + name, AtomicFile::for_owner);
  file.append(head);
  file.append(records);
  file.commit();
  sync_files({folder_ + "/" + name});
}

}  // namespace clusterctl

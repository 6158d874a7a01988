#include "clusterctl/job/artifacts/receipt.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "common/os/portable.hpp"
#include "common/text/error.hpp"

namespace clusterctl {
namespace {

const std::string own_folder = ".clusterctl-fetch";
const std::string receipt_name = own_folder + "/receipt";
constexpr std::string_view head_start = "clusterctl fetch 1 ";

using Entries = std::map<std::string, ReceiptEntry>;

void append_entry(std::string& text, const ReceiptEntry& entry) {
  append_record(text, entry.file, {entry.stamp, entry.recency.first, entry.recency.second});
}

bool is_as_written(const std::string& folder, const ReceiptEntry& entry) {
  struct stat info{};
  return ::lstat((folder + "/" + entry.file.name).c_str(), &info) == 0 &&
         info.st_size == entry.file.bytes &&
         (S_ISLNK(info.st_mode) || modified_us_of(info) == entry.file.modified_us);
}

// A `fetch` that was killed may have left half a record, or one of a file that never got its name.
Entries read_entries(const std::string& folder, std::string_view receipt) {
  Entries entries;
  receipt = receipt.substr(0, receipt.rfind('\0') + 1);
  receipt.remove_prefix(receipt.find('\n') + 1);
  try {
    visit_records(receipt, 3, [&](FileVersion file, std::span<const int64_t> more) {
      const ReceiptEntry entry{std::move(file), more[0], {more[1], more[2]}};
      if (is_as_written(folder, entry)) entries[entry.file.name] = entry;
    });
  } catch (const Error&) {
    return entries;  // The rest then count as the user's own.
  }
  return entries;
}

[[noreturn]] void refuse_folder(const std::string& cause) {
  throw InputError(cause, "name another folder with -o");
}

}  // namespace

Receipt::Receipt(std::string folder, const std::string& job_id)
    : folder_(std::move(folder)), head_(format_text("{}{}\n", head_start, job_id)) {
  const std::string path = folder_ + "/" + receipt_name;
  // The first field of job.json with that key is the job's own id.
  const std::string status = join(words(read_file(folder_ + "/job.json").value_or("")), "");
  const size_t key = std::min(status.find("\"job\":"), status.size());
  const bool has_own_status =
      std::string_view(status).substr(key).starts_with(format_text("\"job\":\"{}\"", job_id));
  if (!read_file(path, head_.size()).value_or(head_).starts_with(head_) ||
      (is_file(folder_ + "/job.json") && !has_own_status)) {
    refuse_folder(
        format_text("{}/job.json exists, and does not belong to job {}", folder_, job_id));
  }
  std::error_code error;
  std::filesystem::create_directories(folder_ + "/" + own_folder, error);
  if (error) refuse_folder(format_text("cannot make {}: {}", folder_, error.message()));
  lock_ = try_lock(path + ".lock");
  if (!lock_) throw Error("another fetch is writing to " + folder_, "wait for it to end");

  for (const auto& name : list_folder(folder_ + "/" + own_folder)) {
    if (!name.starts_with("receipt"))
      ::unlink(format_text("{}/{}/{}", folder_, own_folder, name).c_str());
  }
  entries_ = read_entries(folder_, read_file(path, SIZE_MAX).value_or(""));
  if (has_own_status) {
    const FileFacts facts = examine_file(folder_ + "/job.json");
    entries_["job.json"] = {
        {.name = "job.json", .bytes = facts.bytes, .modified_us = facts.modified_us}};
  }
  finish();
}

const ReceiptEntry* Receipt::find(const std::string& name) const {
  const auto entry = entries_.find(name);
  return entry != entries_.end() && is_as_written(folder_, entry->second) ? &entry->second
                                                                          : nullptr;
}

std::unique_ptr<AtomicFile> Receipt::make_draft() const {
  return std::make_unique<AtomicFile>(format_text("{}/{}/", folder_, own_folder),
                                      AtomicFile::by_umask);
}

void Receipt::add(ReceiptEntry entry, const std::string& path) {
  const FileFacts facts = examine_file(path);
  entry.file.bytes = facts.bytes;
  entry.file.modified_us = facts.modified_us;
  std::string record;
  append_entry(record, entry);
  if (!write_all(journal_.get(), record)) {
    throw_errno(format_text("cannot write {}/{}", folder_, receipt_name), "free some space there");
  }
  unsynced_.push_back(folder_ + "/" + entry.file.name);
  entries_[entry.file.name] = entry;
}

void Receipt::finish() {
  sync_files(std::exchange(unsynced_, {}));
  std::string text = head_;
  for (const auto& [name, entry] : entries_) append_entry(text, entry);
  const std::string path = folder_ + "/" + receipt_name;
  replace_file(path, text, AtomicFile::by_umask);
  journal_ = Fd(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
}

void leave_out_results(const std::string& folder, Strings& names) {
  std::set<std::string> prefixes = {""};
  for (const auto& name : names) {
    for (size_t end = name.find('/'); end != std::string::npos; end = name.find('/', end + 1)) {
      prefixes.insert(name.substr(0, end + 1));
    }
  }
  for (const auto& prefix : prefixes) {
    const std::string place = folder + "/" + prefix;
    const bool is_output = !prefix.empty() && is_file(place + "generations/manifests/job.json");
    const auto receipt = read_file(place + receipt_name, SIZE_MAX);
    if (!is_output && !receipt) continue;
    const Entries fetched = read_entries(place, receipt.value_or(""));
    std::erase_if(names, [&](const std::string& name) {
      if (!name.starts_with(prefix)) return false;
      const std::string inner = name.substr(prefix.size());
      return is_output || is_below(inner, own_folder) || fetched.contains(inner);
    });
  }
}

}  // namespace clusterctl

#include "agent/store/job_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "agent/store/code_store.hpp"
#include "agent/store/layout.hpp"
#include "agent/store/log_file.hpp"
#include "common/folders/log_folder.hpp"
#include "common/model/requests.hpp"
#include "common/os/fd.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"
#include "common/text/error.hpp"

namespace clusterctl {
namespace {

int64_t size_of(const std::string& path) {
  return examine_file(path).bytes;
}

std::string fetched_stamp(const std::string& job_folder) {
  return job_folder + "/fetched." + own_hostname();
}

void add(JobFiles& list, JobFile file) {
  const FileFacts facts = examine_file(file.path);
  file.bytes = facts.bytes;
  file.modified_us = facts.modified_us;
  file.inode = facts.inode;
  if (file.bytes >= 0) list.files.push_back(std::move(file));
}

void add_outputs(JobFiles& list, const std::string& folder, int64_t since_us) {
  constexpr size_t most_files = 50'000;
  for (const auto& name : files_below(folder)) {
    const std::string path = folder + "/" + name;
    if (contains(name, "__pycache__/") || examine_file(path).modified_us <= since_us) continue;
    if (list.files.size() == most_files) {
      throw Error(compose("{} holds more than {} files", folder, most_files),
                  "pack them into an archive there, or copy them with rsync");
    }
    add(list, {.kind = FileKind::output, .path = path, .name = name});
  }
}

void add_results(JobFiles& list, const std::filesystem::path& log_folder) {
  const auto runs = list_runs(log_folder);
  if (runs.empty()) return;
  list.run = runs.front();
  for (int copy = 0; copy < checkpoint_copies; ++copy) {
    const auto folder = copy_folder(log_folder, list.run, copy);
    for (const auto& [step, path] : list_generations(folder)) {
      add(list, {FileKind::weights, step, 0, path / weights_name});
      add(list, {FileKind::optimizer, step, 0, path / optimizer_name});
    }
    for (const auto& [step, path] : list_best_files(folder))
      add(list, {FileKind::best, step, 0, path});
    add(list, {FileKind::classes, 0, 0, folder / classes_name});
  }
  add(list, {FileKind::timeline, 0, 0, log_folder / timeline_name});
}

// "rank-12.log" gives 12.
std::optional<int64_t> number_after(std::string_view prefix, std::string_view name) {
  if (!name.starts_with(prefix)) return std::nullopt;
  return parse_integer(name.substr(prefix.size(), name.find('.') - prefix.size()));
}

void add_logs(JobFiles& list, const std::string& job_folder, int attempt) {
  const std::string parent = run_name(job_folder, attempt);
  for (const auto& writer : list_folder(parent)) {
    const auto index = number_after("host-", writer);
    // In a shared home every host sees every log, and a thousand hosts would list a million.
    if (!index || (*index != 0 && !written_here(writer))) continue;
    const std::string folder = parent + "/" + writer;
    add(list, {FileKind::metrics, *index, attempt, metrics_path(folder)});
    const Strings names = list_folder(folder);
    for (const auto& name : names) {
      const auto rank = number_after("rank-", name);
      if (!name.ends_with(".log") || (!rank && name != "launcher.log")) continue;
      for (const LogPart& part : parts_of_log(folder + "/" + name, names)) {
        add(list, {.kind = rank ? FileKind::rank_log : FileKind::launcher_log,
                   .number = rank.value_or(*index),
                   .attempt = attempt,
                   .path = part.path,
                   .offset = part.offset});
      }
    }
  }
}

}  // namespace

JobFiles list_job_files(const ListJobFiles& request) {
  JobFiles list;
  bool knows_job = false;
  for (const auto& store : job_stores()) {
    const std::string folder = store + "/" + request.job_id;
    for (const int attempt : attempts_in(folder)) add_logs(list, folder, attempt);
    if (request.log_folder.empty()) add_results(list, folder);
    add_outputs(list, outputs_of(folder), 0);
    add_outputs(list, workdir_of(folder), unpacked_us(folder));
    const std::string stamp = read_file(fetched_stamp(folder)).value_or("");
    list.fetched_us = std::max(list.fetched_us, parse_integer(trim(stamp)).value_or(0));
    knows_job |= is_folder(folder);
  }
  if (knows_job && !request.log_folder.empty()) {
    add_results(list, from_home(request.log_folder, home_folder()));
  }
  return list;
}

void mark_fetched(const MarkFetched& request) {
  for (const auto& store : job_stores()) {
    const std::string folder = store + "/" + request.job_id;
    if (is_folder(folder)) replace_file(fetched_stamp(folder), compose("{}\n", request.fetched_us));
  }
}

FilePiece read_piece(const ReadFilePiece& request) {
  static std::string open_path;
  static Fd file;
  if (request.offset == 0 || request.path != open_path) {
    const std::string path = from_home(request.path, home_folder());
    Fd opened(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!opened) throw_errno("cannot read " + path);
    file = std::move(opened);
    open_path = request.path;
  }
  return {read_range(file, request.offset, file_piece_bytes)};
}

StoredWeights store_weights(const StoreWeights& request) {
  const std::string path =
      compose("{}/{}.safetensors", make_store_folder("weights"), request.sha256);
  if (size_of(path) == request.bytes) return {path};
  if (request.attachment.empty()) return {};

  // Whoever else is sending this file writes the same bytes to the same places.
  const std::string draft = path + ".part";
  const Fd file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (file && size_of(draft) < request.offset) {
    throw Error(draft + " was removed while it was being written", "try again");
  }
  const bool is_last = request.offset + std::ssize(request.attachment) == request.bytes;
  if (!file || ::lseek(file.get(), request.offset, SEEK_SET) < 0 ||
      !write_all(file.get(), request.attachment) ||
      (is_last && (::fsync(file.get()) != 0 || ::rename(draft.c_str(), path.c_str()) != 0))) {
    const int failure = errno;
    if (size_of(path) == request.bytes) return {path};
    ::unlink(draft.c_str());
    errno = failure;
    throw_errno("cannot write " + path, "free some space there, or mend its permissions");
  }
  return {is_last ? path : ""};
}

}  // namespace clusterctl

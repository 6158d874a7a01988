#include "agent/store/job_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "agent/store/layout.hpp"
#include "agent/store/log_file.hpp"
#include "agent/store/piecewise_file.hpp"
#include "agent/store/process_log.hpp"
#include "common/folders/log_folder.hpp"
#include "common/model/enum_name.hpp"
#include "common/os/fd.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"
#include "common/text/error.hpp"

namespace clusterctl {
namespace {

int64_t size_of(const std::string& path) {
  return examine_file(path).bytes;
}

void add(JobFiles& list, JobFile file) {
  const FileFacts facts = examine_file(file.path);
  file.bytes = facts.bytes;
  file.stamp = facts.stamp;
  if (file.bytes >= 0) list.files.push_back(std::move(file));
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
    add(list, {FileKind::stacks, *index, attempt, stacks_path(folder)});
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

void add_process_logs(JobFiles& list, const std::string& job_folder) {
  const std::string folder = process_logs_of(job_folder);
  for (const auto& name : list_folder(folder)) {
    const auto kind = enum_named<FileKind>(split(name, '.').front() + "_log");
    if (!kind || !is_process_log(*kind) || !written_here(name.substr(0, name.rfind('.')))) continue;
    if (size_of(folder + "/" + name) > 0) add(list, {.kind = *kind, .path = folder + "/" + name});
  }
}

}  // namespace

JobFiles list_job_files(const ListJobFiles& request) {
  JobFiles list;
  for (const auto& store : job_stores()) {
    const std::string folder = store + "/" + request.job_id;
    for (const int attempt : attempts_in(folder)) add_logs(list, folder, attempt);
    add_process_logs(list, folder);
    if (request.log_folder.empty()) add_results(list, folder);
    list.knows_job |= is_folder(folder);
  }
  if (list.knows_job && !request.log_folder.empty()) {
    add_results(list, from_home(request.log_folder, home_folder()));
  }
  return list;
}

JobFiles list_checkpoints(const std::string& job_id, const std::string& log_folder) {
  JobFiles list;
  if (!log_folder.empty()) add_results(list, from_home(log_folder, home_folder()));
  for (const auto& store : log_folder.empty() ? job_stores() : Strings())
    add_results(list, store + "/" + job_id);
  return list;
}

void require_file(const std::string& typed) {
  const std::string path = from_home(typed, home_folder());
  if (::access(path.c_str(), R_OK) != 0) throw_errno("cannot read " + path);
}

StoredWeights store_weights(const StoreWeights& request) {
  const std::string path =
      format_text("{}/{}.safetensors", make_store_folder("weights"), request.sha256);
  if (size_of(path) == request.bytes) return {path};
  if (request.attachment.empty()) return {};
  if (!store_piece(path, request.bytes, request.offset, request.attachment)) return {};
  sync_files({path});
  return {path};
}

}  // namespace clusterctl

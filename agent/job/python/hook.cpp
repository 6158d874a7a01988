#include "agent/job/python/hook.hpp"

#include <csignal>

#include "common/os/files.hpp"
#include "common/wire/codec.hpp"

namespace clusterctl {
namespace {

constexpr std::string_view hook_path = "/clusterctl-hook/sitecustomize.py";

}  // namespace

void install_python_hook(const std::string& folder, Variables& variables) {
  const std::string path = folder + std::string(hook_path);
  try {
    make_private_folders(parent_folder(path));
    if (!is_file(path)) replace_file(path, python_hook_source);
  } catch (const Error&) {
    return;
  }
  std::string& search_path = variables["PYTHONPATH"];
  search_path = parent_folder(path) + (search_path.empty() ? "" : ":" + search_path);
}

bool is_in_python_hook(const StackFrame& frame) {
  return frame.file.ends_with(hook_path);
}

std::map<pid_t, CollectiveReport> read_collective_reports(const std::string& progress_path) {
  constexpr size_t max_bytes = 65536;
  std::map<pid_t, CollectiveReport> reports;
  for (const auto& path : glob_paths(progress_path + ".*.json")) {
    const auto pid = static_cast<pid_t>(
        parse_integer(split(path.substr(progress_path.size()), '.')[1]).value_or(0));
    if (pid <= 0 || ::kill(pid, 0) != 0) continue;
    try {
      reports[pid] = Codec<CollectiveReport>::decode(read_file(path, max_bytes).value_or(""));
    } catch (const Error&) {
      continue;  // From a PyTorch whose recorder has another form.
    }
  }
  return reports;
}

}  // namespace clusterctl

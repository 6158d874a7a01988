#include "clusterctl/job/staging/workdir_listing.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "common/async/child.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

namespace fs = std::filesystem;

constexpr Duration git_limit = 120s;

Task<Captured> git(const std::string& folder, Strings arguments) {
  arguments.insert(arguments.begin(), {find_program("git", variable("PATH")), "-C", folder});
  return capture({.arguments = std::move(arguments)}, git_limit);
}

// With an empty repository of our own, where the folder has none or its repository ignores it.
Task<std::string> ask_git(std::string folder) {
  const Strings list = {"ls-files", "-z", "--cached", "--others", "--exclude-standard"};
  Captured run = co_await git(folder, list);
  if (run.status.ok() && !run.output.empty()) co_return run.output;

  const TemporaryFolder repository(
      {variable("TMPDIR").empty() ? "/tmp" : variable("TMPDIR"), "/var/tmp"});
  const Strings create = {"init", "--quiet", "--bare", repository.path()};
  co_await git(folder, create);
  Strings borrowed = {"--git-dir", repository.path(), "--work-tree", "."};
  borrowed.insert(borrowed.end(), list.begin(), list.end());
  run = co_await git(folder, borrowed);
  if (run.status.ok()) co_return run.output;
  throw InputError(
      format_text("--workdir: git cannot list {}: {}", folder, last_line(run.error_output)));
}

Strings list_without_git(const std::string& folder) {
  Strings names;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    if (entry->path().filename() == ".gitignore") {
      throw InputError(format_text("--workdir: reading {} takes git, which is not on PATH",
                                   entry->path().string()),
                       "install git on this machine");
    }
    if (entry->path().filename() == ".git" || is_file(entry->path() / "pyvenv.cfg")) {
      entry.disable_recursion_pending();
    } else if (entry->is_symlink() || entry->is_regular_file()) {
      names.push_back(entry->path().lexically_relative(folder));
    }
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace

Task<Strings> list_unignored(std::string folder) {
  if (find_program("git", variable("PATH")).empty()) co_return list_without_git(folder);
  const std::string listing = co_await ask_git(folder);
  std::set<std::string> names;
  for (std::string name : split(listing, '\0')) {
    if (name.ends_with('/')) name.pop_back();
    if (!is_inner_path(name)) continue;
    std::error_code deleted;
    const fs::file_status status = fs::symlink_status(folder + "/" + name, deleted);
    if (fs::is_directory(status)) {  // A submodule, or another repository.
      const Strings inner = co_await list_unignored(folder + "/" + name);
      for (const auto& file : inner) names.insert(name + "/" + file);
    } else if (fs::is_regular_file(status) || fs::is_symlink(status)) {
      names.insert(name);
    }
  }
  co_return Strings(names.begin(), names.end());
}

void leave_out_venvs(Strings& names) {
  Strings venvs;
  for (const auto& name : names) {
    if (name.ends_with("/pyvenv.cfg")) venvs.push_back(parent_folder(name) + "/");
  }
  std::erase_if(names, [&](const std::string& name) {
    return std::ranges::any_of(venvs, [&](const auto& venv) { return name.starts_with(venv); });
  });
}

Strings list_left_out(const std::string& folder, const Strings& names) {
  const std::set<std::string> files(names.begin(), names.end());
  std::set<std::string> folders = {""};
  for (const auto& name : names) {
    for (size_t end = name.find('/'); end != std::string::npos; end = name.find('/', end + 1))
      folders.insert(name.substr(0, end + 1));
  }
  Strings left_out;
  for (const auto& parent : folders) {
    for (const auto& entry : list_folder(folder + "/" + parent)) {
      const std::string name = parent + entry;
      const std::string path = folder + "/" + name;
      const bool is_of_tools = entry.starts_with('.') || entry == "__pycache__" ||
                               entry.ends_with(".egg-info") || entry.ends_with(".pyc") ||
                               is_file(path + "/pyvenv.cfg");
      if (is_of_tools || files.contains(name) || folders.contains(name + "/")) continue;
      if (!is_folder(path) || !list_folder(path).empty())
        left_out.push_back(is_folder(path) ? name + "/" : name);
    }
  }
  return left_out;
}

}  // namespace clusterctl

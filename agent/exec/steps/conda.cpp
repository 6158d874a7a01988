#include "agent/environment/conda.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>

#include "agent/exec/steps/step.hpp"
#include "agent/store/layout.hpp"
#include "agent/transfer/paths.hpp"
#include "common/os/files.hpp"

namespace clusterctl {
namespace {

const std::string fix = "check the names and versions, and that the host reaches its channels";

// What was last asked of an environment is kept in it, since only a solver could compare versions.
std::string request_path(const std::string& folder) {
  return folder + "/conda-meta/clusterctl-wish";
}

std::string request_of(const Step& step) {
  return format_text("{}\n{}\n{}\n{}", step.text("packages"), step.text("channels"),
                     step.text("pip"), step.content());
}

// "conda-forge::numpy>=2" is there if conda-meta has numpy-VERSION-BUILD.json.
bool has_package(const Strings& records, std::string spec) {
  if (const size_t channel = spec.find("::"); channel != std::string::npos)
    spec.erase(0, channel + 2);
  const std::string name = lower(spec.substr(0, spec.find_first_of(" =<>!~[")));
  return std::ranges::any_of(records, [&](const std::string& record) {
    return record.starts_with(name + "-") &&
           std::ranges::count(record.substr(name.size()), '-') == 2;
  });
}

bool is_as_requested(const Step& step, const std::string& folder) {
  const Strings records = list_folder(folder + "/conda-meta");
  return !folder.empty() && read_file(request_path(folder)) == request_of(step) &&
         std::ranges::all_of(step.list("packages"),
                             [&](const std::string& spec) { return has_package(records, spec); });
}

// Empty while it does not exist.
Task<std::string> locate(const Step& step) {
  const std::string name = step.text("name");
  if (contains(name, "/")) co_return is_conda_environment(path_here(name)) ? path_here(name) : "";
  try {
    co_return co_await find_conda_environment(name, step.time_left());
  } catch (const Timeout&) {
    throw;
  } catch (const Error&) {
    co_return "";
  }
}

// Hosts that share a home take turns, and all but the first find nothing left to do.
Task<Fd> take_turn(const Step& step) {
  Fd lock(
      ::open((make_store_folder("locks") + "/conda").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  while (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (step.time_left() <= 0s) throw Timeout();
    co_await sleep_for(250ms);
  }
  co_return lock;
}

Task<> install(const Step& step, std::string tool, std::string folder) {
  const std::string name = step.text("name");
  const bool exists = !folder.empty();
  Strings command = {tool, exists ? "install" : "create", "--yes"};
  const TemporaryFolder scratch({"/tmp", "/var/tmp"});
  if (!step.content().empty()) {
    replace_file(scratch.path() + "/environment.yml", step.content());
    command = {tool, "env", exists ? "update" : "create", "--file",
               scratch.path() + "/environment.yml"};
  } else {
    command.emplace_back("--override-channels");
    const Strings channels = step.list("channels");
    for (const auto& channel : channels.empty() ? Strings{"conda-forge"} : channels) {
      command.insert(command.end(), {"--channel", channel});
    }
    for (const auto& spec : step.list("packages")) command.push_back(spec);
  }
  if (!exists && contains(name, "/")) folder = path_here(name);
  command.insert(command.end(),
                 {folder.empty() ? "--name" : "--prefix", folder.empty() ? name : folder});
  const Variables unasked = {{"CONDA_ALWAYS_YES", "true"}, {"MAMBA_ALWAYS_YES", "true"}};
  co_await step.require(command, fix, unasked);
}

}  // namespace

Task<StepResult> apply_conda(const Step& step) {
  std::string folder = co_await locate(step);
  if (is_as_requested(step, folder)) co_return StepResult{};
  const StepResult result{true,
                          format_text("{} the environment {}", folder.empty() ? "create" : "update",
                                      step.text("name"))};
  if (step.is_dry_run()) co_return result;

  const Fd turn = co_await take_turn(step);
  folder = co_await locate(step);
  if (is_as_requested(step, folder)) co_return StepResult{};
  const std::string tool = co_await find_conda_tool();
  if (tool.empty()) {
    throw Error("it has none of conda, mamba and micromamba", "run clusterctl bootstrap conda");
  }
  co_await install(step, tool, folder);
  folder = co_await locate(step);
  if (folder.empty()) throw Error(tool + " succeeded, but the environment is nowhere", fix);
  if (!step.list("pip").empty()) {
    Strings pip = {folder + "/bin/python", "-m", "pip", "install", "--quiet", "--no-input"};
    for (const auto& requirement : step.list("pip")) pip.push_back(requirement);
    co_await step.require(pip, "check the names, and that packages has pip");
  }
  replace_file(request_path(folder), request_of(step));
  co_return result;
}

}  // namespace clusterctl

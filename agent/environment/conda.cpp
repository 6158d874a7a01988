#include "agent/environment/conda.hpp"

#include "agent/environment/shell.hpp"
#include "common/async/child.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"
#include "common/wire/codec_definition.hpp"

namespace clusterctl {
namespace {

struct EnvironmentList {  // What `conda env list --json` prints.
  Strings envs;
};

struct CondaState {  // conda-meta/state
  Variables env_vars;
};

std::string conda_named_by(Variables variables) {
  for (const char* name : {"CONDA_EXE", "MAMBA_EXE"}) {
    if (is_executable(variables[name])) return variables[name];
  }
  for (const char* name : {"conda", "mamba", "micromamba"}) {
    if (std::string path = find_program(name, variables["PATH"]); !path.empty()) return path;
  }
  return {};
}

// Many users set conda up only for interactive shells.
Task<Variables> variables_that_know_conda() {
  Variables own = all_variables();
  if (!conda_named_by(own).empty()) co_return own;
  co_return co_await interactive_variables();
}

// Empty when neither our shell nor an interactive one knows a conda that answers.
Task<Strings> ask_conda(Duration limit) {
  const Variables variables = co_await variables_that_know_conda();
  const std::string tool = conda_named_by(variables);
  if (tool.empty()) co_return Strings();
  const Command list{.arguments = {tool, "env", "list", "--json"}, .variables = variables};
  const Captured run = co_await capture(list, limit);
  try {
    co_return Codec<EnvironmentList>::decode(run.output).envs;
  } catch (const Error&) {
    co_return Strings();
  }
}

Strings usual_roots() {
  Strings roots;
  for (const std::string& parent :
       {home_folder(), std::string("/opt"), std::string("/usr/local")}) {
    for (const char* name : {"miniforge3", "miniconda3", "anaconda3", "mambaforge", "micromamba",
                             "conda", ".conda", ".local/share/mamba"}) {
      roots.push_back(parent + "/" + name);
    }
  }
  return roots;
}

Strings look_in_usual_places() {
  Strings folders = split(read_file(home_folder() + "/.conda/environments.txt").value_or(""), '\n');
  for (const auto& root : usual_roots()) {
    folders.push_back(root);
    for (const auto& entry : list_folder(root + "/envs"))
      folders.push_back(root + "/envs/" + entry);
  }
  return folders;
}

bool is_installation_root(const std::string& folder) {
  return is_folder(folder + "/condabin") && !parent_folder(folder).ends_with("/envs");
}

std::string environment_name(const std::string& folder) {
  return is_installation_root(folder) ? "base" : split(folder, '/').back();
}

}  // namespace

bool is_conda_environment(const std::string& folder) {
  return !folder.empty() && is_folder(folder + "/conda-meta");
}

Task<std::string> find_conda_tool() {
  Variables variables = co_await variables_that_know_conda();
  for (const auto& root : usual_roots()) variables["PATH"] += ":" + root + "/bin";
  co_return conda_named_by(variables);
}

Task<std::string> find_conda_environment(std::string name, Duration limit) {
  Strings folders = co_await ask_conda(limit);
  for (auto& folder : look_in_usual_places()) folders.push_back(std::move(folder));
  Strings names;
  for (const auto& folder : folders) {
    if (!is_conda_environment(folder)) continue;
    const std::string found = environment_name(folder);
    if (found == name) co_return folder;
    if (!contains(names, found)) names.push_back(found);
  }
  throw Error(
      format_text("there is no conda environment named {} ({})", name,
                  names.empty() ? "no conda was found" : "found: " + join_some(names, ", ", 8)),
      "create it on that host, or give its folder with --env");
}

Task<Variables> activate_conda(std::string folder, Variables start, Duration limit) {
  start["PATH"] = folder + "/bin:" + start["PATH"];
  start["CONDA_PREFIX"] = folder;
  start["CONDA_DEFAULT_ENV"] = environment_name(folder);
  const std::string package_variables = folder + "/etc/conda/env_vars.d/";
  for (const auto& name : list_folder(package_variables)) {
    const auto text = read_file(package_variables + name).value_or("{}");
    for (const auto& [key, value] : Codec<Variables>::decode(text)) start[key] = value;
  }
  const auto state = read_file(folder + "/conda-meta/state").value_or("{}");
  for (const auto& [key, value] : Codec<CondaState>::decode(state).env_vars) start[key] = value;

  Strings scripts;
  const std::string package_scripts = folder + "/etc/conda/activate.d/";
  for (const auto& name : list_folder(package_scripts)) {
    if (name.ends_with(".sh")) scripts.push_back(package_scripts + name);
  }
  // Conda ignores how these scripts end, and so does a last one that is empty.
  if (!scripts.empty()) scripts.emplace_back("/dev/null");
  co_return co_await source_scripts(std::move(scripts), std::move(start), limit);
}

}  // namespace clusterctl

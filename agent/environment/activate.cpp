#include "agent/environment/activate.hpp"

#include "agent/environment/conda.hpp"
#include "agent/environment/shell.hpp"
#include "common/async/group.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

Task<Environment> locate_and_activate(std::string name, Duration limit) {
  constexpr std::string_view conda = "conda:";
  if (name.starts_with(conda)) {
    name.erase(0, conda.size());
    if (!contains(name, "/")) name = co_await find_conda_environment(name, limit);
  }
  const std::string path = from_home(name, home_folder());

  Variables variables = all_variables();
  if (is_conda_environment(path)) {
    variables = co_await activate_conda(path, variables, limit);
  } else if (is_file(path) || is_file(path + "/bin/activate")) {
    const Strings script = {is_file(path) ? path : path + "/bin/activate"};
    variables = co_await source_scripts(script, variables, limit);
  } else if (is_folder(path + "/bin")) {
    variables["PATH"] = path + "/bin:" + variables["PATH"];
  } else {
    throw Error(path + (is_folder(path) ? " is a folder without bin/" : " does not exist"),
                "give --env a conda:NAME, a conda or venv folder, or a script that every host has");
  }
  co_return Environment{path, std::move(variables)};
}

}  // namespace

Task<Environment> activate(std::string name, Duration limit) {
  if (name.empty()) co_return Environment{"", all_variables()};
  try {
    co_return co_await within(limit, locate_and_activate(name, limit));
  } catch (const Timeout&) {
    throw Error(format_text("activating {} took more than {} s", name, in_seconds(limit)),
                "see what it waits for on that host, or raise --timeout");
  }
}

Task<Environment> activate_bundle(std::string folder, Environment base, Duration limit) {
  Variables& variables = base.variables;
  if (is_conda_environment(folder)) {
    // These would mix the host's own packages in.
    for (const char* name : {"PYTHONHOME", "PYTHONPATH"}) variables.erase(name);
    variables["PYTHONNOUSERSITE"] = "1";
    variables = co_await activate_conda(folder, variables, limit);
    base.location = "the environment of --requirements";
    co_return base;
  }
  variables["PATH"] = folder + "/bin:" + variables["PATH"];
  for (const auto& name : list_folder(folder + "/lib")) {
    if (!name.starts_with("python3")) continue;
    const std::string packages = format_text("{}/lib/{}/site-packages", folder, name);
    std::string& search_path = variables["PYTHONPATH"];
    search_path = packages + (search_path.empty() ? "" : ":" + search_path);
    variables["CLUSTERCTL_SITE_PACKAGES"] = packages;  // Our hook runs its .pth files.
  }
  co_return base;
}

}  // namespace clusterctl

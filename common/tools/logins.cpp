#include "common/tools/logins.hpp"

#include "common/os/self.hpp"
#include "common/wire/reflect.hpp"

namespace clusterctl {
namespace {

std::string docker_folder() {
  const std::string chosen = variable("DOCKER_CONFIG");
  return chosen.empty() ? home_folder() + "/.docker" : real_path(chosen);
}

// In the order in which the engine looks for them.
Strings login_files(const Engine& engine) {
  const std::string of_docker = docker_folder() + "/config.json";
  if (!engine.is_podman) return {of_docker};
  return {variable("REGISTRY_AUTH_FILE"), variable("XDG_RUNTIME_DIR") + "/containers/auth.json",
          home_folder() + "/.config/containers/auth.json", of_docker};
}

Json read_settings(const Strings& files) {
  for (const auto& file : files) {
    Json settings = parse_json_or_null(read_file(file).value_or(""));
    if (settings.is_object()) return settings;
  }
  return Json::object();
}

}  // namespace

Task<> TemporaryLogins::add(Engine& engine, RegistryLogin login) {
  const bool is_first = !folder_;
  // In memory if it can be.
  if (is_first) folder_.emplace(Strings{"/dev/shm", "/tmp"});
  const std::string file = folder_->path() + "/config.json";
  Json settings = read_settings(is_first ? login_files(engine) : Strings{file});
  const bool is_hub = login.registry.empty() || login.registry == "docker.io";
  const std::string registry = is_hub ? "docker.io" : login.registry;
  // A credential helper would keep the password. Docker takes an empty name for none.
  if (!engine.is_podman) {
    settings["credHelpers"][is_hub ? "https://index.docker.io/v1/" : registry] = "";
  } else if (settings.contains("credHelpers")) {
    settings["credHelpers"].erase(registry);
  }
  replace_file(file, dump_json(settings));
  // Docker's contexts and plugins.
  for (const auto& name : list_folder(docker_folder())) {
    if (name != "config.json")
      replace_link(folder_->path() + "/" + name, docker_folder() + "/" + name);
  }
  engine.tool.variables["DOCKER_CONFIG"] = folder_->path();
  engine.tool.variables["REGISTRY_AUTH_FILE"] = file;
  const Strings arguments = {"login", "--username=" + login.user, "--password-stdin", registry};
  co_await run_tool(engine.tool, arguments, engine_limit, login.password);
}

}  // namespace clusterctl

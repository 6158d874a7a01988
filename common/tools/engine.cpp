#include "common/tools/engine.hpp"

#include "common/digest/digest.hpp"
#include "common/os/self.hpp"

namespace clusterctl {

Task<Engine> find_engine() {
  const std::string chosen = variable("CLUSTERCTL_ENGINE");
  const Strings names = chosen.empty() ? Strings{"docker", "podman"} : Strings{chosen};
  const Strings version = {"version"};
  std::optional<Error> problem;
  for (const auto& name : names) {
    Tool tool = find_tool(name);
    if (tool.path.empty()) continue;
    try {
      const std::string banner = co_await run_tool(tool, version, 20s);
      // The podman-docker package installs it under both names.
      co_return Engine{std::move(tool), contains(split(trim(banner), '\n').front(), "Podman")};
    } catch (const Error& error) {
      problem = Error(error.what(), name == "docker"
                                        ? "start its daemon, and add the user to the group docker"
                                        : "see why podman info fails");
    }
  }
  throw problem.value_or(Error(
      chosen.empty() ? "neither docker nor podman is installed" : chosen + " is not installed",
      "install one; on GPU hosts also clusterctl bootstrap "
      "container-toolkit"));
}

Task<std::string> image_id(Engine engine, std::string image) {
  const Strings arguments = {"image", "inspect", "--format", "{{.Id}}", image};
  try {
    const std::string id = co_await run_tool(engine.tool, arguments, engine_limit);
    co_return split(trim(id), ':').back();
  } catch (const ToolFailed& failure) {
    const std::string words = lower(failure.error_output);
    if (!contains(words, "no such image") && !contains(words, "image not known")) throw;
  }
  co_return "";
}

Task<std::string> image_content(Engine engine, std::string image) {
  const Strings arguments = {"image", "inspect", "--format",
                             "{{.RootFS.Layers}} {{.Config.Env}} {{.Config.WorkingDir}}", image};
  const std::string text = co_await run_tool(engine.tool, arguments, engine_limit);
  co_return to_hex(sha256(trim(text)));
}

Task<Strings> image_digests(Engine engine, std::string image) {
  const Strings arguments = {"image", "inspect", "--format", "{{range .RepoDigests}}{{.}} {{end}}",
                             image};
  const std::string text = co_await run_tool(engine.tool, arguments, engine_limit);
  // Docker leaves these out of Docker Hub's names, and podman adds them.
  const auto short_name = [](std::string name) {
    for (const std::string_view implied : {"docker.io/", "library/"}) {
      if (name.starts_with(implied)) name.erase(0, implied.size());
    }
    return repository_of(name);
  };
  Strings digests;
  for (const auto& name : words(text)) {
    if (short_name(name) == short_name(image)) digests.push_back(split(name, '@').back());
  }
  co_return digests;
}

std::string repository_of(std::string_view image) {
  image = image.substr(0, image.find('@'));
  return std::string(image.substr(0, image.find(':', image.rfind('/') + 1)));
}

std::string registry_of(std::string_view image) {
  const Strings parts = split(image, '/');
  const bool is_host = parts.size() > 1 && (parts[0].find_first_of(".:") != std::string::npos ||
                                            parts[0] == "localhost");
  return is_host ? parts[0] : "";
}

}  // namespace clusterctl

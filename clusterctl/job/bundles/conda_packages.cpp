#include "clusterctl/job/bundles/conda_packages.hpp"

#include <sys/utsname.h>

#include <filesystem>

#include "clusterctl/job/bundles/cache.hpp"
#include "clusterctl/job/bundles/installers.hpp"
#include "clusterctl/ui/terminal.hpp"
#include "common/async/thread.hpp"
#include "common/bundles/relocation.hpp"
#include "common/os/files.hpp"
#include "common/wire/reflect.hpp"

namespace clusterctl {
namespace {

struct CondaRequest {
  std::string subject;
  std::string file;  // The text of an environment.yml.
  std::string subdir;
  Variables settings;
  Variables variables;  // For the environment to set.
  bool refresh = false;
};

std::string conda_subdir(const std::string& system, const std::string& architecture) {
  return (system == "Darwin" ? "osx-" : "linux-") +
         (architecture == "x86_64" ? "64" : architecture);
}

CondaRequest python_request(const std::string& version, const std::string& subdir) {
  const Json file = {{"channels", {"conda-forge", "nodefaults"}},
                     {"dependencies", {"python=" + version}}};
  // The oldest glibc that the agent runs on, so that one Python serves every host.
  return {"Python " + version, dump_json(file, 1), subdir, {{"CONDA_OVERRIDE_GLIBC", "2.28"}}};
}

// Conda's own records stay behind: they hold this machine's paths, and the channels' URLs.
std::vector<PackageSource> list_conda_packages(const std::string& prefix,
                                               const Variables& variables) {
  std::map<std::string, std::string> unowned;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(prefix)) {
    const std::string name = entry.path().native().substr(prefix.size() + 1);
    const bool is_record = name.starts_with("conda-meta/") || name.starts_with('.');
    if (!is_record && (entry.is_symlink() || !entry.is_directory())) unowned[name] = entry.path();
  }
  std::vector<PackageSource> sources;
  for (const auto& name : list_folder(prefix + "/conda-meta")) {
    if (!name.ends_with(".json")) continue;
    const Json record = Json::parse(read_file(prefix + "/conda-meta/" + name).value_or(""));
    PackageSource& source = sources.emplace_back(record.at("name"), record.at("version"));
    for (const auto& file : record.value("files", Strings()))
      source.files.insert(unowned.extract(file));
  }
  // What the packages' scripts have written.
  sources.push_back({.name = "conda-settings",
                     .files = std::move(unowned),
                     .contents = {{"conda-meta/state", dump_json({{"env_vars", variables}})}}});
  return sources;
}

Task<Bundle> install_with_conda(CondaRequest request) {
  const std::string input = request.file + dump_json(request.variables);
  const std::string target = request.subdir + dump_json(request.settings);
  if (!request.refresh) {
    const auto known = co_await recall_bundle(input, target);
    if (known) co_return *known;
  }
  show_progress(format_text("getting {} for {} with micromamba", request.subject, request.subdir));
  const TemporaryFolder scratch(bundle_scratch());
  const std::string prefix = scratch.path() + "/environment";
  // In a file, since a channel's URL may hold a password.
  const std::string file = scratch.path() + "/environment.yml";
  replace_file(file, request.file);
  Tool micromamba = find_micromamba();
  micromamba.variables.merge(request.settings);
  const Strings create = {"create",
                          "--log-level=error",
                          "--yes",
                          "--no-pyc",
                          "--prefix",
                          prefix,
                          "--relocate-prefix",
                          prefix_placeholder(),
                          "--platform",
                          request.subdir,
                          "--file",
                          file};
  try {
    co_await run_tool(micromamba, create, install_limit);
  } catch (const ToolFailed& failure) {
    throw Error(
        format_text("micromamba cannot get {}\n{}", request.subject, trim(failure.error_output)),
        "correct what it says; a mirror of conda-forge is set in ~/.condarc");
  }
  Bundle bundle;
  bundle.packages = co_await store_packages(list_conda_packages(prefix, request.variables));
  bundle = seal_bundle(std::move(bundle));
  co_await remember_bundle(input, target, bundle.id);
  co_return bundle;
}

}  // namespace

Task<Bundle> build_conda_part(const Requirements& requirements, const Platform& platform) {
  const std::string subdir = conda_subdir("Linux", platform.architecture);
  CondaRequest request = python_request(requirements.python, subdir);
  if (requirements.kind == RequirementsKind::conda) {
    const int cuda = platform.cuda;
    request = {
        "the packages of " + requirements.path,
        requirements.conda_file,
        subdir,
        {{"CONDA_OVERRIDE_GLIBC", format_text("2.{}", platform.glibc_minor)},
         {"CONDA_OVERRIDE_CUDA", cuda == 0 ? "" : format_text("{}.{}", cuda / 100, cuda % 100)},
         // Otherwise it would choose builds for this machine's own processor.
         {"CONDA_OVERRIDE_ARCHSPEC", platform.architecture}},
        requirements.variables};
  }
  request.refresh = requirements.refresh;
  return install_with_conda(std::move(request));
}

Task<std::string> local_python(std::string version) {
  utsname own{};
  ::uname(&own);
  const Bundle bundle =
      co_await install_with_conda(python_request(version, conda_subdir(own.sysname, own.machine)));
  const std::function<void()> assemble = [bundle] { local_store().assemble(bundle); };
  co_await on_a_thread(assemble);
  co_return local_store().bundle_folder(bundle.id) + "/bin/python";
}

}  // namespace clusterctl

#include "clusterctl/job/bundles/python_bundle.hpp"

#include <algorithm>
#include <filesystem>

#include "clusterctl/job/bundles/cache.hpp"
#include "clusterctl/job/bundles/conda_packages.hpp"
#include "clusterctl/job/bundles/pip_packages.hpp"
#include "clusterctl/job/bundles/platform.hpp"
#include "common/os/files.hpp"
#include "common/wire/bundle_keys.hpp"

namespace clusterctl {
namespace {

InstalledPackage parse_metadata(const std::string& text) {
  InstalledPackage package;
  for (const auto& line : split(text.substr(0, text.find("\n\n")), '\n')) {
    const std::string value(trim(line.substr(line.find(':') + 1)));
    if (line.starts_with("Name:")) package.name = value;
    if (line.starts_with("Version:")) package.version = value;
    if (line.starts_with("Requires-Dist:")) package.requirements.push_back(value);
  }
  return package;
}

// The Python packages that a conda package holds.
std::vector<InstalledPackage> provided_by(const Package& package) {
  const std::string libraries = local_store().package_folder(package.id) + "/lib/";
  std::vector<InstalledPackage> provided;
  for (const auto& python : list_folder(libraries)) {
    const std::string site = libraries + python + "/site-packages/";
    if (std::filesystem::is_symlink(libraries + python)) continue;
    for (const auto& name : list_folder(site)) {
      if (!name.ends_with("-info")) continue;
      for (const char* file : {"/METADATA", "/PKG-INFO", ""}) {
        if (is_file(site + name + file))
          provided.push_back(parse_metadata(read_file(site + name + file).value_or("")));
      }
    }
  }
  return provided;
}

InstalledPython python_of(const Bundle& conda, const Requirements& requirements) {
  const auto python = std::ranges::find(conda.packages, "python", &Package::name);
  if (python == conda.packages.end()) {
    throw InputError(requirements.path + " has a pip: section, and no Python",
                     "add python to its dependencies");
  }
  const Strings version = split(python->version, '.');
  InstalledPython installed{requirements.python.empty() ? version.at(0) + "." + version.at(1)
                                                        : requirements.python};
  for (const Package& package : conda.packages)
    std::ranges::move(provided_by(package), std::back_inserter(installed.packages));
  return installed;
}

}  // namespace

Task<std::optional<Bundle>> recall_python_bundle(Requirements requirements,
                                                 std::optional<PythonTarget> target) {
  if (requirements.refresh) co_return std::nullopt;
  const auto key = target ? std::optional(dump_json(reflect(*target))) : std::nullopt;
  co_return co_await recall_bundle(requirements.fingerprint(), key);
}

Task<Bundle> build_python_bundle(Requirements requirements, PythonTarget target) {
  Bundle bundle;
  if (!target.base) bundle = co_await build_conda_part(requirements, target.platform);
  PipPart pip;
  if (requirements.kind != RequirementsKind::conda || !requirements.pip_lines.empty()) {
    const InstalledPython base = target.base ? *target.base : python_of(bundle, requirements);
    pip = co_await build_pip_part(requirements, target.platform, base);
  }
  std::erase_if(bundle.packages, [&](const Package& package) {
    return std::ranges::any_of(provided_by(package), [&](const InstalledPackage& one) {
      return contains(pip.replaced, one.name);
    });
  });
  bundle.packages.insert(bundle.packages.end(), pip.packages.begin(), pip.packages.end());
  bundle.platform = target.platform;
  bundle.cuda_major = cuda_major_of(bundle.packages);
  bundle = seal_bundle(std::move(bundle));
  co_await remember_bundle(requirements.fingerprint(), dump_json(reflect(target)), bundle.id,
                           pip.watched);
  co_return bundle;
}

}  // namespace clusterctl

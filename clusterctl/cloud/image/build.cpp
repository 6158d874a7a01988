#include "clusterctl/cloud/image/build.hpp"

#include <algorithm>
#include <set>

#include "clusterctl/cloud/image/dockerfile.hpp"
#include "clusterctl/cloud/image/registry.hpp"
#include "clusterctl/config/secrets.hpp"
#include "clusterctl/config/text_file.hpp"
#include "clusterctl/ops/runtime/runtime.hpp"
#include "common/model/cuda.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"
#include "common/tools/logins.hpp"

namespace clusterctl {
namespace {

constexpr const char* usual_base = "docker.io/library/ubuntu:24.04";
constexpr std::string_view ecr_scheme = "ecr:";

std::string runtime_folder(const std::string& kind) {
  for (const Runtime& runtime : own_runtimes()) {
    if (kind.empty() || (kind == "cuda") == (runtime.cuda_major > 0)) return runtime.folder;
  }
  throw Error("no such runtime was built with this clusterctl",
              how_to_get_runtime(kind == "cuda" ? "cuda" : "cpu"));
}

// A bare name takes our own variable's value, and the engine reads that by itself.
Variables values_of(const Strings& assignments) {
  Variables values;
  for (const auto& one : assignments) {
    const size_t equals = one.find('=');
    values[one.substr(0, equals)] =
        equals == std::string::npos ? variable(one.c_str()) : one.substr(equals + 1);
  }
  return values;
}

// The user's password goes to one registry only.
Task<> log_in_for(Engine& engine, TemporaryLogins& logins, Strings images, const ImageSpec& spec) {
  std::set<std::string> others;
  std::set<std::string> done;
  for (const auto& image : images) {
    if (!done.insert(registry_of(image)).second) continue;
    const auto login = co_await ecr_login(image, spec.aws_settings);
    if (login) {
      co_await logins.add(engine, *login);
    } else {
      others.insert(registry_of(image));
    }
  }
  RegistryLogin login = spec.login;
  if (login.user.empty() || (login.registry.empty() && others.empty())) co_return;
  if (login.registry.empty() && others.size() > 1) {
    throw InputError("the base images are in several registries",
                     "say with --registry which one the password is for");
  }
  if (login.registry.empty()) login.registry = *others.begin();
  co_await logins.add(engine, login);
}

// "a.b:5000/team/name:tag" gives "team/name" and ":tag".
std::pair<std::string, std::string> repository_and_tag(std::string image) {
  if (!registry_of(image).empty()) image.erase(0, image.find('/') + 1);
  const size_t colon = std::min(image.find(':'), image.size());
  return {image.substr(0, colon), image.substr(colon)};
}

Task<std::string> prepare_destination(const ImageSpec& spec) {
  const std::string wanted = spec.destination.empty() ? spec.image : spec.destination;
  if (wanted.starts_with(ecr_scheme)) {
    const auto [own_name, own_tag] = repository_and_tag(spec.image);
    const auto [name, tag] = repository_and_tag(wanted.substr(ecr_scheme.size()));
    const std::string address =
        co_await ensure_repository("", name.empty() ? own_name : name, spec.aws_settings);
    co_return address + (tag.empty() ? own_tag : tag);
  }
  const std::string registry = registry_of(wanted);
  // A private image must not go to Docker Hub by a slip.
  if (registry.empty() || registry == "localhost") {
    throw InputError(wanted + " names no registry",
                     "add a full name, as in docker.io/you/name:tag; or ecr:; or --to-hosts");
  }
  if (!ecr_region(registry).empty()) {
    co_await ensure_repository(registry, repository_and_tag(wanted).first, spec.aws_settings);
  }
  co_return wanted;
}

}  // namespace

Task<std::string> require_image(Engine engine, std::string image) {
  std::string id = co_await image_id(std::move(engine), image);
  if (!id.empty()) co_return id;
  throw InputError(format_text("this machine has no image {}", image),
                   "make it with clusterctl image build, or pull it");
}

Task<std::string> build_image(ImageSpec spec) {
  const TemporaryFolder scratch({"/tmp", "/var/tmp"});
  if (spec.context.empty()) {
    spec.context = runtime_folder(spec.runtime);
    spec.dockerfile = scratch.path() + "/Dockerfile";
    replace_file(spec.dockerfile, runtime_dockerfile(spec.base.empty() ? usual_base : spec.base));
  } else if (spec.dockerfile.empty()) {
    const bool has_other =
        is_file(spec.context + "/Containerfile") && !is_file(spec.context + "/Dockerfile");
    spec.dockerfile = spec.context + (has_other ? "/Containerfile" : "/Dockerfile");
  }
  Strings bases = base_images(read_typed_file(spec.dockerfile), values_of(spec.build_arguments));
  Engine engine = co_await find_engine();
  TemporaryLogins logins;
  co_await log_in_for(engine, logins, std::move(bases), spec);
  Strings arguments = {"build", "--tag=" + spec.image, "--file=" + spec.dockerfile};
  for (const auto& one : spec.build_arguments) {
    const auto [name, value] = *values_of({one}).begin();
    const bool is_secret = is_plainly_secret(name, value);
    if (is_secret) engine.tool.variables[name] = value;
    arguments.push_back("--build-arg=" + (is_secret ? name : one));
  }
  arguments.push_back(real_path(spec.context));
  co_await run_tool_aloud(engine.tool, arguments, transfer_limit);
  co_return co_await require_image(engine, spec.image);
}

Task<std::string> push_image(ImageSpec spec) {
  Engine engine = co_await find_engine();
  co_await require_image(engine, spec.image);
  const std::string name = co_await prepare_destination(spec);
  const Strings names = {name};
  TemporaryLogins logins;
  co_await log_in_for(engine, logins, names, spec);
  const Strings tag = {"tag", spec.image, name};
  co_await run_tool(engine.tool, tag, engine_limit);
  const Strings push = {"push", name};
  co_await run_tool_aloud(engine.tool, push, transfer_limit);
  co_return name;
}

}  // namespace clusterctl

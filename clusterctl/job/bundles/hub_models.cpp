#include "clusterctl/job/bundles/hub_models.hpp"

#include <algorithm>
#include <filesystem>

#include "clusterctl/job/bundles/cache.hpp"
#include "clusterctl/job/bundles/conda_packages.hpp"
#include "clusterctl/job/bundles/installers.hpp"
#include "clusterctl/job/bundles/python_version.hpp"
#include "clusterctl/ui/terminal.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"
#include "common/text/pattern.hpp"

namespace clusterctl {
namespace {

// A repository often holds the same weights for several frameworks.
const Strings foreign_weights = words(
    "*.h5 *.msgpack *.ot *.onnx *.onnx_data *.tflite *.mlmodel *.gguf onnx/* openvino/* coreml/*");
const Strings pickled_weights = words("*pytorch_model*.bin *.pt *.pth *.ckpt original/*");

// The folder of the snapshot, in the user's own cache of the Hub.
Task<std::string> download_snapshot(Strings name, Strings excluded) {
  const std::string python = co_await local_python(choose_python("", ""));
  const Tool uv = co_await find_uv(true);
  Strings arguments = {
      "tool", "run",      "--quiet", "--python", python,       "--from", "huggingface_hub>=1,<3",
      "hf",   "download", "--quiet", name[0],    "--revision", name[1]};
  for (const auto& pattern : excluded) arguments.push_back("--exclude=" + pattern);
  try {
    const std::string output = co_await run_tool(uv, arguments, transfer_limit);
    co_return split(trim(output), '\n').back();
  } catch (const ToolFailed& failure) {
    throw Error(
        format_text("--hf-model: cannot download {}\n{}", name[0], trim(failure.error_output)),
        "check the name and this machine's network; a private or gated model needs HF_TOKEN");
  }
}

// That cache may also have files from the user's other downloads.
Variables files_of_snapshot(const std::string& snapshot, const Strings& excluded) {
  Variables files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(snapshot)) {
    const std::string name = entry.path().lexically_relative(snapshot);
    const auto matches = [&](const auto& pattern) { return matches_wildcard(pattern, name); };
    if (entry.is_regular_file() && std::ranges::none_of(excluded, matches))
      files[name] = real_path(entry.path());
  }
  return files;
}

Task<Bundle> download_model(std::string given) {
  show_progress("downloading " + given);
  const Strings name = split(given + "@main", '@');
  Strings excluded = foreign_weights;
  excluded.insert(excluded.end(), pickled_weights.begin(), pickled_weights.end());
  std::string snapshot;
  Variables files;
  // Each other format is taken only for want of a better one.
  for (const Strings& left_out : {excluded, foreign_weights, Strings()}) {
    snapshot = co_await download_snapshot(name, left_out);
    files = is_folder(snapshot) ? files_of_snapshot(snapshot, left_out) : Variables();
    const LineFilter is_weights =
        compile_pattern(R"(\.(safetensors|pth?|ckpt)$|model.*\.bin$)", given);
    if (std::ranges::any_of(files, [&](const auto& file) { return is_weights(file.first); })) break;
  }
  if (files.empty())
    throw Error(format_text("--hf-model: {} has no files", given), "check the name");
  const std::string commit = split(snapshot, '/').back();
  const std::string top = "models--" + replaced(name[0], "/", "--");
  // A script that names no revision gets this one too.
  PackageSource source{
      .name = name[0],
      .version = commit,
      .contents = {{top + "/refs/main", commit}, {top + "/refs/" + name[1], commit}}};
  for (const auto& [file, path] : files)
    source.files[format_text("{}/snapshots/{}/{}", top, commit, file)] = path;
  std::vector<PackageSource> sources = {std::move(source)};
  Bundle bundle;
  bundle.packages = co_await store_packages(std::move(sources));
  co_return seal_bundle(std::move(bundle));
}

}  // namespace

void check_model_name(const std::string& name) {
  const auto is_valid =
      compile_pattern(R"(\A(\w[\w.-]*/)?\w[\w.-]*(@\w[\w./-]*)?\z)", "--hf-model");
  if (is_valid(name) && !contains(name, "..")) return;
  throw InputError(format_text("--hf-model: '{}' does not name a model on the Hub", name),
                   "write it as your script does, like distilbert/distilgpt2, with @REVISION if "
                   "you want one; send a folder with --channel");
}

Task<std::optional<Bundle>> build_model_bundle(Strings names, bool refresh, bool only_looks) {
  Bundle all;
  for (const auto& name : names) {
    const std::string input = "hub:" + name;
    const std::string hub = variable("HF_ENDPOINT");
    std::optional<Bundle> model;
    if (!refresh) model = co_await recall_bundle(input, hub);
    if (!model && only_looks) co_return std::nullopt;
    if (!model) {
      model = co_await download_model(name);
      co_await remember_bundle(input, hub, model->id);
    }
    all.packages.push_back(model->packages.at(0));
  }
  co_return seal_bundle(std::move(all));
}

}  // namespace clusterctl

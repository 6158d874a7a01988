#include "clusterctl/job/submit/inputs.hpp"

#include "clusterctl/config/secrets.hpp"
#include "clusterctl/config/signatures.hpp"
#include "clusterctl/job/artifacts/receipt.hpp"
#include "clusterctl/job/plan/program.hpp"
#include "clusterctl/job/staging/workdir_listing.hpp"
#include "clusterctl/job/state/secrets.hpp"
#include "clusterctl/ui/terminal.hpp"
#include "common/os/files.hpp"

namespace clusterctl {

LaunchSecrets read_launch_secrets(const JobRequest& request) {
  return {read_secrets(request), load_signatures(request.signature_files)};
}

Task<std::optional<StartWeights>> open_weights(JobRequest& request) {
  if (request.weights_source.empty()) co_return std::nullopt;
  auto weights = co_await load_start_weights(request.weights_source, show_progress);
  if (!weights) co_return weights;
  const std::string& model =
      request.trainer_options.try_emplace("--model", weights->model).first->second;
  if (model != weights->model) {
    throw InputError(format_text("--weights: {} is a {}, but --model is {}", request.weights_source,
                                 weights->model, model),
                     "leave --model out");
  }
  co_return weights;
}

void open_bundle_inputs(const JobRequest& given, const std::string& workdir,
                        const BundleOptions& options, JobInputs& inputs) {
  inputs.downloads_models = !given.hub_models.empty();
  inputs.refresh = options.refresh;
  if (given.requirements.empty()) return;
  inputs.requirements = read_requirements(given.requirements, workdir, options.extras);
  inputs.requirements->refresh = options.refresh;
}

void require_program_in(const Code& code, const JobRequest& request) {
  for (const auto& name : files_wanted_in_workdir(request)) {
    const SnapshotFile* file = code.find(name);
    // It may also lie behind a link to a folder.
    const SnapshotFile* top =
        code.find(split(name.starts_with("./") ? name.substr(2) : name, '/').front());
    if (file == nullptr && top == nullptr) {
      const bool is_ignored = is_file(request.workdir + "/" + name);
      if (is_file(format_text("{}/{}/pyvenv.cfg", request.workdir,
                              parent_folder(parent_folder(name))))) {
        throw InputError(
            name + " belongs to a venv of this machine, which cannot run on the hosts",
            format_text("run {} instead, and name its packages with --requirements FILE",
                        split(name, '/').back()));
      }
      throw InputError(format_text("{} {} --workdir {}", name,
                                   is_ignored ? "is ignored in" : "is not in", request.workdir),
                       is_ignored ? "take it out of .gitignore" : "give its path from that folder");
    }
    if (file != nullptr && name == request.program[0] && !file->executable && file->link.empty()) {
      throw InputError(name + " is not executable",
                       "run chmod +x on it, or put its interpreter before it");
    }
  }
}

Task<std::optional<Code>> open_workdir(JobRequest& request) {
  if (request.workdir.empty()) co_return std::nullopt;
  Strings names = co_await list_unignored(request.workdir);
  leave_out_venvs(names);
  Strings ignored = list_left_out(request.workdir, names);
  leave_out_results(request.workdir, names);
  // A file of secrets often lies beside the code, and must not be stored on the hosts.
  Strings withheld = request.env_files;
  Strings with_credentials;
  if (is_file(request.requirements))
    with_credentials =
        read_requirements(request.requirements, request.workdir).files_with_credentials();
  withheld.insert(withheld.end(), with_credentials.begin(), with_credentials.end());
  Code code = take_snapshot(request.workdir, std::move(names), std::move(withheld));
  code.ignored = std::move(ignored);
  code.with_credentials = std::move(with_credentials);
  request.snapshot = code.sha256;
  require_program_in(code, request);
  co_return code;
}

}  // namespace clusterctl

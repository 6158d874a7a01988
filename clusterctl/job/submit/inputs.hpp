// What a job takes from this machine. It is read before any host is asked, so that a slip is told
// at once.
#pragma once

#include "clusterctl/job/bundles/requirements.hpp"
#include "clusterctl/job/plan/choice.hpp"
#include "clusterctl/job/staging/channel_sources.hpp"
#include "clusterctl/job/staging/snapshot.hpp"
#include "clusterctl/job/staging/start_weights.hpp"
#include "clusterctl/job/state/start.hpp"

namespace clusterctl {

struct JobInputs {
  LaunchSecrets launch_secrets;
  std::optional<StartWeights> weights;
  std::optional<Code> code;
  std::vector<ChannelSource> channels;
  // Without these two, a job keeps the bundles that it has.
  std::optional<Requirements> requirements;
  bool downloads_models = false;
  bool refresh = false;
  std::vector<Choice> bundle_choices;
};

// What `launch` and `resume` are told of them beyond the request.
struct BundleOptions {
  Strings extras;
  bool refresh = false;
};

// Reads the --requirements and notes the --hf-model that this command was `given`.
void open_bundle_inputs(const JobRequest& given, const std::string& workdir,
                        const BundleOptions& options, JobInputs& inputs);

LaunchSecrets read_launch_secrets(const JobRequest& request);

// Reads or downloads what `request.weights_source` names, and takes the model from it.
Task<std::optional<StartWeights>> open_weights(JobRequest& request);

// Throws InputError unless the code has what the command needs of it.
void require_program_in(const Code& code, const JobRequest& request);

// Takes the snapshot of `request.workdir`, if it names one, and notes its hash there.
Task<std::optional<Code>> open_workdir(JobRequest& request);

}  // namespace clusterctl

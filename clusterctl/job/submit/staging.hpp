// The steps of a job's start and end that concern its image, channels and --output.
#pragma once

#include "clusterctl/job/plan/choice.hpp"
#include "clusterctl/job/state/view.hpp"
#include "clusterctl/job/submit/inputs.hpp"
#include "clusterctl/job/submit/submit_options.hpp"

namespace clusterctl {

// Has the hosts that the job may use pull its image. False if none of them lacked it.
Task<bool> pull_where_missing(Fleet& fleet, const Reports& reports, const JobRequest& request);

// Adds to `request.image` the digest that its tag has now, if it is from a registry. False if
// nothing has changed, here or on a host.
Task<bool> pin_image(Fleet& fleet, const Reports& reports, JobRequest& request);

// Stages the channels on those hosts, and notes in `request` where the trainer's data is and who
// is to send the output. Throws InputError for a job that would lose its results.
Task<std::vector<Choice>> stage_inputs(Fleet& fleet, const Placement& placement,
                                       const Placement& spares, JobRequest& request,
                                       const JobInputs& inputs, const SubmitOptions& submit);

}  // namespace clusterctl

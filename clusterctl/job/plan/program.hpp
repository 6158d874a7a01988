// Where the files that a `launch` names are to be looked for.
#pragma once

#include "common/model/facts.hpp"
#include "common/model/job.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// On each host. Nothing for the trainer.
std::optional<WantedProgram> wanted_on_hosts(const JobRequest& request);

Strings files_wanted_in_workdir(const JobRequest& request);

// As under SageMaker, a script needs no interpreter.
void add_interpreter(Strings& program);

}  // namespace clusterctl

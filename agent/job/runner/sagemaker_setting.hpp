// What a script finds around it under SageMaker.
#pragma once

#include "common/model/job.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

struct SageMakerHost {
  int index = 0;     // In `job.hosts`.
  std::string root;  // What stands for /opt/ml.
  std::string interface;
  int cpus = 0;
};

struct SageMakerSetting {
  Variables config_files;  // Their content, by name.
  Variables variables;
};

SageMakerSetting sagemaker_setting(const Job& job, const SageMakerHost& host);

}  // namespace clusterctl

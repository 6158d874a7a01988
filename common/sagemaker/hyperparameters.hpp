// Hyperparameters as SageMaker's training toolkit hands them to a script.
#pragma once

#include "common/text/strings.hpp"

namespace clusterctl {

// Whether the toolkit keeps one of this name from the script.
bool is_withheld(std::string_view name);

// "--name value" for each, sorted, and spelled as Python prints what the value means as JSON.
Strings hyperparameter_arguments(const Variables& hyperparameters);

}  // namespace clusterctl

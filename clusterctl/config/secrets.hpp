// Variables whose values are kept out of every message, these functions' errors included.
#pragma once

#include "common/text/strings.hpp"

namespace clusterctl {

bool is_variable_name(std::string_view name);

// NAME=VALUE lines as dotenv has them. Nothing in a value is expanded. Throws InputError.
Variables parse_env_file(std::string_view text, const std::string& file);

// Whether its name or its value says that it is a token or a password.
bool is_plainly_secret(std::string_view name, std::string_view value);

// Throws InputError for a variable that would undo the plan's choice of GPUs.
void refuse_gpu_choice(const Variables& variables, const std::string& source, bool on_cpus);

}  // namespace clusterctl

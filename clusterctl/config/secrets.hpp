// Variables whose values are kept out of every message, these functions' errors included.
#pragma once

#include "common/model/job.hpp"

namespace clusterctl {

bool is_variable_name(std::string_view name);

// NAME=VALUE lines as dotenv has them. Nothing in a value is expanded. Throws InputError.
Variables parse_env_file(std::string_view text, const std::string& file);

// From the request's files, and then from our own environment. Throws InputError.
Variables read_secrets(const JobRequest& request);

}  // namespace clusterctl

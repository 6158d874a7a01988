// clusterctl.yaml, whose keys are the names of flags.
#pragma once

#include "clusterctl/config/yaml.hpp"

namespace clusterctl {

inline constexpr const char* usual_job_file = "clusterctl.yaml";
// The one key that is not a flag: what follows "--".
inline constexpr std::string_view program_key = "command";

// Its entries, each with the key spelled as one of `flags`, such as "max-restarts". Maps under
// setenv become lists, and paths are relative to the file's folder. Throws InputError.
std::vector<YamlNode> read_job_file(const std::string& path, const Strings& flags);

}  // namespace clusterctl

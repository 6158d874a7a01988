// Checks and conversions of single flags' values. All throw InputError.
#pragma once

#include <chrono>

#include "common/text/strings.hpp"

namespace clusterctl {

// A count, or nothing for "all".
std::optional<int64_t> parse_line_count(const std::string& text);
// Lists such as "0-3,7".
std::vector<int> parse_ranks(const Strings& lists);
// Each "NAME=VALUE", or the "NAME" of a secret. The last for a name counts.
void parse_assignments(const Strings& assignments, Variables& variables, Strings& secret_names);
// Each "0-3,7", or "node[1-2]:0-3,7" for some hosts only.
std::map<std::string, std::vector<int>> parse_gpu_lists(const Strings& lists);
// Splits at white space outside quotes.
Strings parse_quoted_words(const std::string& flag, std::string_view text);
// A relative path that exists here is made absolute, as it would be on a shared filesystem.
std::string absolute_if_here(const std::string& path);
// A full path on this machine. No shell has expanded those of a job file.
std::string local_path(const std::string& path);
std::string resolve_environment(const std::string& name);

// From `least` seconds to a day.
std::chrono::milliseconds parse_seconds(const std::string& flag, double seconds, double least);

void require_input(bool holds, const std::string& cause, const std::string& fix);
void check_range(const char* flag, double value, double least, double most);
void check_count(const char* flag, std::optional<int> count, int least);
void check_rank_count(const char* flag, std::optional<int> count);
// Makes it a full path, unless it is empty.
void resolve_workdir(std::string& workdir);
// Now, and not after minutes of work.
void require_writable(const char* flag, const std::string& path);
void check_recipe(const std::string& name);
// At most 64 letters, digits, dots, dashes and underscores, and one of the first two first.
bool is_plain_name(std::string_view name);
void check_image_name(const std::string& flag, const std::string& name);
void check_job_name(const std::string& name);
void check_trainer_options(const Variables& options);
void check_readable(const std::string& flag, const std::string& path);

}  // namespace clusterctl

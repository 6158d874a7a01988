#include "clusterctl/cli/values.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>

#include "clusterctl/config/secrets.hpp"
#include "clusterctl/remote/inventory/ranges.hpp"
#include "common/model/trainer_options.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"
#include "common/text/error.hpp"
#include "common/text/printable.hpp"

namespace clusterctl {
namespace {

bool is_word_of(std::string_view text, std::string_view punctuation, size_t longest) {
  const auto is_alphanumeric = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0;
  };
  return !text.empty() && text.size() <= longest && is_alphanumeric(text[0]) &&
         std::ranges::all_of(text, [&](char letter) {
           return is_alphanumeric(letter) || contains(punctuation, {&letter, 1});
         });
}

}  // namespace

std::optional<int64_t> parse_line_count(const std::string& text) {
  if (text == "all") return std::nullopt;
  const auto count = parse_integer(text);
  if (!count || *count < 0) {
    throw InputError(format_text("-n: '{}' is not a number of lines", text),
                     "give a number, or all");
  }
  return count;
}

std::vector<int> parse_ranks(const Strings& lists) {
  std::vector<int> ranks;
  if (lists.empty()) return ranks;
  const std::string list = join(lists, ",");
  try {
    for (const auto& rank : expand_ranges("[" + list + "]")) ranks.push_back(std::stoi(rank));
  } catch (const std::exception&) {
    throw InputError(format_text("--rank: '{}' is not a list of ranks", list),
                     "write it like 0 or 0-3,7");
  }
  return ranks;
}

void parse_assignments(const Strings& assignments, Variables& variables, Strings& secret_names) {
  for (const auto& assignment : assignments) {
    const size_t equals = assignment.find('=');
    const std::string name = assignment.substr(0, equals);
    if (!is_variable_name(name)) {
      // It is not quoted, since it may be a secret that the shell has expanded.
      throw InputError("--setenv: that is neither NAME=VALUE nor a NAME",
                       "write it like NCCL_DEBUG=INFO, or like HF_TOKEN without a $");
    }
    variables.erase(name);
    std::erase(secret_names, name);
    if (equals == std::string::npos) {
      secret_names.push_back(name);
    } else {
      variables[name] = assignment.substr(equals + 1);
    }
  }
}

std::map<std::string, std::vector<int>> parse_gpu_lists(const Strings& lists) {
  std::map<std::string, std::vector<int>> indices;
  for (const auto& list : lists) {
    const size_t colon = list.rfind(':');
    try {
      const std::vector<int> numbers = parse_ranks({list.substr(colon + 1)});
      const Strings hosts =
          colon == std::string::npos ? Strings{""} : expand_ranges(list.substr(0, colon));
      for (const auto& host : hosts)
        indices[host].insert(indices[host].end(), numbers.begin(), numbers.end());
    } catch (const InputError&) {
      throw InputError(format_text("--gpu-ids: '{}' is not a list of GPUs", list),
                       "write it like 0-3,7 or node01:0,1");
    }
  }
  return indices;
}

Strings parse_quoted_words(const std::string& flag, std::string_view text) {
  auto found = quoted_words(text);
  if (!found) throw InputError(flag + ": a quote is left open", "close it");
  return std::move(*found);
}

std::string absolute_if_here(const std::string& path) {
  const bool is_relative = !path.empty() && !path.starts_with('/') && !path.starts_with('~');
  if (!is_relative || !(is_folder(path) || is_file(path))) return path;
  return std::filesystem::absolute(path).lexically_normal();
}

std::string local_path(const std::string& path) {
  std::string full = std::filesystem::absolute(expand_home(path, home_folder())).lexically_normal();
  if (full.size() > 1 && full.ends_with('/')) full.pop_back();
  return full;
}

std::string resolve_environment(const std::string& name) {
  if (name == "conda:") throw InputError("--env: conda: needs a name", "write it like conda:train");
  return absolute_if_here(name);
}

std::chrono::milliseconds parse_seconds(const std::string& flag, double seconds, double least) {
  constexpr double day = 86400;
  const bool sensible = seconds >= least && seconds <= day;  // Not so for NaN.
  if (!sensible) {
    throw InputError(flag + ": that is out of range",
                     format_text("give {} to {} seconds", least, day));
  }
  return std::chrono::milliseconds(static_cast<int64_t>(seconds * 1000));
}

void require_input(bool holds, const std::string& cause, const std::string& fix) {
  if (!holds) throw InputError(cause, fix);
}

void check_range(const char* flag, double value, double least, double most) {
  const bool is_inside = value >= least && value <= most;  // Not so for NaN.
  if (is_inside) return;
  throw InputError(format_text("{}: {} is out of range", flag, value),
                   format_text("give {:.0f} to {:.0f}", least, most));
}

void check_count(const char* flag, std::optional<int> count, int least) {
  if (count.value_or(least) >= least) return;
  throw InputError(format_text("{}: {} is too few", flag, *count),
                   format_text("give {} or more", least));
}

void check_rank_count(const char* flag, std::optional<int> count) {
  constexpr int max_ranks = 1'000'000;
  if (!count || (*count >= 1 && *count <= max_ranks)) return;
  throw InputError(format_text("{}: {} is not a number of ranks", flag, *count),
                   format_text("give 1 to {}", max_ranks));
}

void resolve_workdir(std::string& workdir) {
  if (workdir.empty()) return;
  workdir = local_path(workdir);
  if (!is_folder(workdir)) {
    throw InputError(format_text("--workdir: {} is not a folder", workdir), "check the path");
  }
}

void require_writable(const char* flag, const std::string& path) {
  if (path.empty()) return;
  const std::string folder = parent_folder(std::filesystem::absolute(path));
  if (!is_folder(path) &&
      (::access(folder.c_str(), W_OK) == 0 || ::access(path.c_str(), W_OK) == 0))
    return;
  throw InputError(format_text("{}: cannot write {}", flag, path),
                   "name a file in a folder of yours");
}

void check_recipe(const std::string& name) {
  if (name.empty() || name == "standard" || name == "large-batch") return;
  throw InputError(format_text("--recipe: '{}' is not a recipe", name),
                   "give standard or large-batch");
}

bool is_plain_name(std::string_view name) {
  return is_word_of(name, "._-", 64);
}

void check_image_name(const std::string& flag, const std::string& name) {
  if (is_word_of(name, "._-/:@", 512)) return;
  throw InputError(format_text("{}: '{}' is not a valid image name", flag, name),
                   "write it like trainer:1 or registry.example.com/team/trainer:1");
}

void check_job_name(const std::string& name) {
  constexpr size_t longest = 64;
  if (name.size() > longest || printable(name) != name || name.starts_with('-')) {
    throw InputError(
        "--name: that is not a valid job name",
        format_text("use at most {} printable characters, and no leading dash", longest));
  }
}

void check_trainer_options(const Variables& options) {
  for (const auto& option : trainer_options) {
    const auto given = options.find(std::string(option.name));
    if (given == options.end() || option.value_name.empty()) continue;
    if (const auto reason = refuse_value(option, given->second)) throw InputError(*reason);
  }
  const auto given = [&](std::string_view flag) { return options.contains(std::string(flag)); };
  if (const auto clash = refuse_together(given)) throw InputError(clash->cause, clash->fix);
}

void check_readable(const std::string& flag, const std::string& path) {
  if (!read_file(path, 1)) {
    throw InputError(format_text("{}: cannot read {}: {}", flag, path, std::strerror(errno)),
                     "check the path");
  }
}

}  // namespace clusterctl

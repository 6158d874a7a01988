#include "clusterctl/job/state/secrets.hpp"

#include <algorithm>
#include "clusterctl/config/secrets.hpp"
#include "clusterctl/config/text_file.hpp"
#include "clusterctl/health/rules/rules.hpp"
#include "common/os/self.hpp"
#include "common/text/error.hpp"
#include "common/text/printable.hpp"

namespace clusterctl {
namespace {

// The kernel's limit for one variable is 128 KiB.
constexpr size_t max_value = 120'000;

// Those that were typed with their values.
Variables& withheld_values() {
  static Variables values;
  return values;
}

}  // namespace

void withhold_secrets(JobRequest& request) {
  std::erase_if(request.variables, [&](const auto& variable) {
    if (!is_plainly_secret(variable.first, variable.second)) return false;
    withheld_values()[variable.first] = variable.second;
    request.secret_names.push_back(variable.first);
    return true;
  });
}

void refuse_secret_arguments(const JobRequest& request) {
  if (is_ignored(request.rules, "job.secret_argument")) return;
  Strings arguments = request.program;
  arguments.insert(arguments.end(), request.mpi_options.begin(), request.mpi_options.end());
  for (const auto& [name, value] : request.hyperparameters) arguments.push_back(name + "=" + value);
  std::string flag;
  for (const auto& argument : arguments) {
    const size_t equals = argument.find('=');
    std::string name = equals != std::string::npos ? argument.substr(0, equals) : flag;
    const std::string value = argument.substr(equals + 1);
    flag = argument.starts_with("--") && equals == std::string::npos ? argument : "";
    name.erase(0, name.find_first_not_of('-'));
    std::ranges::replace(name, '-', '_');
    if (!is_variable_name(name) || value.starts_with('-')) name.clear();
    // A script's text is the user's own affair, and "$NAME" in it is no value.
    if (words(argument).size() != 1 || value.starts_with('$')) continue;
    if (!is_plainly_secret(name, value) && !is_plainly_secret("", argument)) continue;
    throw InputError(
        format_text("{} looks like a secret, and would be stored with the job and show in ps",
                    name.empty() ? "an argument of the program" : "the value of " + name),
        "give it as --setenv NAME, and have the program read that variable; or add --ignore "
        "job.secret_argument");
  }
}

Variables read_secrets(const JobRequest& request) {
  Variables secrets;
  for (const auto& file : request.env_files) {
    const Variables in_file = parse_env_file(read_typed_file(file), file);
    refuse_gpu_choice(in_file, file, request.procs.has_value());
    for (const auto& [name, value] : in_file) {
      if (!request.variables.contains(name)) secrets[name] = value;
    }
  }
  Variables ours = withheld_values();
  ours.merge(all_variables());
  for (const auto& name : request.secret_names) {
    // `resume` may be given it in a file.
    if (!ours.contains(name) && secrets.contains(name)) continue;
    if (!ours.contains(name)) {
      throw InputError(format_text("--setenv {}: that variable is not set here", name),
                       format_text("export {} first", name));
    }
    secrets[name] = ours.at(name);
  }
  refuse_gpu_choice(secrets, "--setenv", request.procs.has_value());
  for (const auto& [name, value] : secrets) {
    if (is_utf8(value) && value.size() <= max_value) continue;
    throw InputError(
        format_text("the value of {} is not UTF-8, or is over {} bytes", name, max_value),
        "pass it in base64, or in a file");
  }
  return secrets;
}

Variables settings_at_hand(const JobRequest& request) {
  try {
    return aws_settings(request, read_secrets(request));
  } catch (const Error&) {
    return {};
  }
}

}  // namespace clusterctl

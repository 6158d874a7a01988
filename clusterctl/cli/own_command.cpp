#include "clusterctl/cli/own_command.hpp"

#include <algorithm>

#include "common/os/self.hpp"
#include "common/tools/tool.hpp"

namespace clusterctl {
namespace {

// The error names the hosts, and the findings before it say what is wrong with them.
std::string with_findings(const std::string& message, const std::string& errors) {
  const std::string before = errors.substr(0, errors.rfind("error:"));
  return contains(message, "cannot run it") ? message + ": " + join(words(before), " ") : message;
}

}  // namespace

Strings own_arguments(Strings arguments, const Strings& more) {
  auto dashes = arguments.insert(std::ranges::find(arguments, "--"), "--job-file=/dev/null");
  arguments.insert(dashes, more.begin(), more.end());
  return arguments;
}

Task<Json> ask_own_command(Strings arguments, Duration limit) {
  arguments.insert(std::ranges::find(arguments, "--"), "--json");
  const Tool self{own_program_path(), all_variables()};
  try {
    const std::string output = co_await run_tool(self, std::move(arguments), limit);
    co_return parse_json(output);
  } catch (const ToolFailed& failure) {
    const Json answer = parse_json_or_null(failure.output);
    if (!answer.is_object()) throw;
    if (!answer.contains("error")) co_return answer;
    const Json& error = answer["error"];
    throw Error(with_findings(error["message"], failure.error_output),
                error["fix"].is_string() ? error["fix"].get<std::string>() : "");
  }
}

}  // namespace clusterctl

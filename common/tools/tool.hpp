// Running the programs of others: aws, docker, podman and tar.
#pragma once

#include "common/async/child.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// For work whose length depends on the size of the data. The tools notice a dead peer themselves.
inline constexpr Duration transfer_limit = 24h;

struct Tool {
  std::string path;  // Empty when it is not installed.
  Variables variables;

  std::string name() const { return split(path, '/').back(); }
};

// On PATH, or where installers put what an SSH command's PATH lacks.
Tool find_tool(std::string_view name);
// The same. Throws Error.
Tool require_tool(std::string_view name, const std::string& fix);

class ToolFailed : public Error {
public:
  ToolFailed(const std::string& cause, std::string errors)
      : Error(cause), error_output(std::move(errors)) {}

  std::string error_output;  // Its end.
  std::string output;        // Where it was collected.
};

// A tool that is at work. Destroying this kills it.
class ToolRun {
public:
  // `input` is for a password, or little more.
  ToolRun(const Tool& tool, Strings arguments, std::string_view input = {});

  // More of its output, and none at its end. Throws ToolFailed if it then has failed.
  Task<std::string> read();

private:
  std::string title_;
  std::optional<FdStream> output_;
  std::optional<Child> child_;
  std::string errors_;
  TaskGroup collector_;
};

// Returns its output. Throws ToolFailed, or Error past the limit or 64 MiB.
Task<std::string> run_tool(Tool tool, Strings arguments, Duration limit, std::string input = {});
// The same, with all that it prints going to our standard error. Throws Error.
Task<> run_tool_aloud(Tool tool, Strings arguments, Duration limit);

}  // namespace clusterctl

#include "common/tools/tool.hpp"

#include <unistd.h>

#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

constexpr size_t max_output_bytes = size_t{64} << 20U;

std::string title_of(const Tool& tool, const Strings& arguments) {
  return arguments.empty() ? tool.name() : tool.name() + " " + arguments.front();
}

Command command_for(const Tool& tool, Strings arguments) {
  arguments.insert(arguments.begin(), tool.path);
  return {.arguments = std::move(arguments), .variables = tool.variables};
}

Task<> collect(ToolRun& run, std::string& output) {
  while (output.size() <= max_output_bytes) {
    const std::string bytes = co_await run.read();
    if (bytes.empty()) co_return;
    output += bytes;
  }
  throw Error("it is larger than " + size_text(max_output_bytes));
}

Error overdue(const std::string& title, Duration limit) {
  return Error(format_text("{} did not end in {} s", title, in_seconds(limit)));
}

}  // namespace

Tool find_tool(std::string_view name) {
  const std::string folders =
      format_text("{}:/usr/local/bin:/snap/bin:{}/.local/bin", variable("PATH"), home_folder());
  return {find_program(name, folders), all_variables()};
}

Tool require_tool(std::string_view name, const std::string& fix) {
  Tool tool = find_tool(name);
  if (tool.path.empty()) throw Error(format_text("{} is not installed", name), fix);
  return tool;
}

ToolRun::ToolRun(const Tool& tool, Strings arguments, std::string_view input)
    : title_(title_of(tool, arguments)) {
  FdPair in = make_pipe();
  FdPair out = make_pipe();
  FdPair errors = make_pipe();
  write_all(in.theirs.get(), input);
  in.theirs = Fd();
  Command command = command_for(tool, std::move(arguments));
  command.input = in.ours.get();
  command.output = out.theirs.get();
  command.errors = errors.theirs.get();
  child_.emplace(command);
  output_.emplace(std::move(out.ours));
  collector_.spawn(read_error_tail(std::move(errors.ours), errors_));
}

Task<std::string> ToolRun::read() {
  std::string bytes = co_await output_->read();
  if (!bytes.empty()) co_return bytes;
  const ExitStatus status = co_await child_->wait();
  if (status.ok()) co_return bytes;
  co_await collector_.join(after(250ms));
  const std::string words = last_line(errors_);
  throw ToolFailed(format_text("{}: {}", title_, words.empty() ? status.describe() : words),
                   errors_);
}

Task<std::string> run_tool(Tool tool, Strings arguments, Duration limit, std::string input) {
  const std::string title = title_of(tool, arguments);
  ToolRun run(tool, std::move(arguments), input);
  std::string output;
  try {
    co_await within(limit, collect(run, output));
  } catch (const Timeout&) {
    throw overdue(title, limit);
  } catch (ToolFailed& failure) {
    failure.output = std::move(output);
    throw;
  }
  co_return output;
}

Task<> run_tool_aloud(Tool tool, Strings arguments, Duration limit) {
  const std::string title = title_of(tool, arguments);
  Command command = command_for(tool, std::move(arguments));
  command.output = command.errors = STDERR_FILENO;
  Child child(command);
  ExitStatus status;
  try {
    status = co_await within(limit, child.wait());
  } catch (const Timeout&) {
    throw overdue(title, limit);
  }
  if (!status.ok()) throw Error(title + " " + status.describe(), "its own message is above");
}

}  // namespace clusterctl

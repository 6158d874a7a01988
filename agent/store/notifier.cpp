#include "agent/store/notifier.hpp"

#include "agent/store/log_writer.hpp"
#include "common/async/child.hpp"
#include "common/model/enum_name.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

constexpr Duration command_limit = 30s;
constexpr int64_t log_cap_mib = 1;

}  // namespace

void Notifier::announce(const Job& job, const JobStatus& status, const std::string& folder) {
  if (job.request.on_change.empty() || std::exchange(announced_, status.state) == status.state) {
    return;
  }
  const Cause cause = status.cause.value_or(Cause());
  Variables variables = all_variables();
  for (const auto& given : {job.request.variables, secrets_}) {
    for (const auto& [name, value] : given) variables[name] = value;
  }
  variables["CLUSTERCTL_JOB"] = job.id;
  variables["CLUSTERCTL_JOB_NAME"] = job.name;
  variables["CLUSTERCTL_ATTEMPT"] = std::to_string(job.attempt);
  variables["CLUSTERCTL_STATE"] = name_of(status.state);
  variables["CLUSTERCTL_CAUSE"] = status.cause ? cause.host + ": " + cause.message : "";
  variables["CLUSTERCTL_FIX"] = cause.fix;
  waiting_.push_back(
      {job.request.on_change, std::move(variables),
       folder.empty() ? "" : format_text("{}/on-change-{}.log", folder, name_of(status.state))});
  if (worker_.idle()) worker_.spawn(work());
}

Task<> Notifier::finish() {
  co_await worker_.join();
}

Task<> Notifier::work() {
  for (; !waiting_.empty(); waiting_.pop_front()) co_await deliver(waiting_.front());
}

Task<> Notifier::deliver(const Notice& notice) {
  std::optional<LogWriter> log;
  Fd output;
  try {
    output = log.emplace(notice.log_path, log_cap_mib, secrets_).open_pipe();
  } catch (const Error&) {
    log.reset();  // A full disk may be just what the user needs to hear of.
  }
  std::string problem;
  try {
    Child child({.arguments = {"/bin/sh", "-c", notice.command},
                 .variables = notice.variables,
                 .folder = is_folder(home_folder()) ? home_folder() : "/",
                 .output = output.get(),
                 .errors = output.get()});
    output = Fd();
    const ExitStatus status = co_await within(command_limit, child.wait());
    if (!status.ok()) problem = status.describe();
  } catch (const Error& error) {
    problem = error.what();
  }
  if (!log) co_return;
  co_await log->catch_up();
  if (!problem.empty()) log->note("clusterctl: --on-change " + problem);
}

}  // namespace clusterctl

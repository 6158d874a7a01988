// What an exception's message says.
#pragma once

#include "agent/job/diagnostics/python_traceback.hpp"

namespace clusterctl {

// Its lines as one, without the advice that libraries add to every error.
std::string join_message(const Strings& lines);

// One line, which also names the exceptions that led to it.
std::string describe_exception(const Traceback& traceback);

// What a launcher's exception says about the process that failed.
struct FailedWorker {
  std::string text;  // Such as "worker 3 was killed by SIGKILL".
  std::string signal;
  std::optional<int> rank;
  std::string other_kill;  // The same for another worker that crashed or was killed.
  bool is_certain = true;  // Otherwise the program may just have run some tool.
};

// Nothing unless the exception only passes on the failure of another process.
std::optional<FailedWorker> find_failed_worker(const PythonException& exception);

}  // namespace clusterctl

#include "agent/job/runner/nccl_log.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/async/stream.hpp"
#include "common/os/self.hpp"

namespace clusterctl {

NcclLog::NcclLog(const std::string& path, Variables& variables, LogWriter& log) : log_(log) {
  log.watch([this](std::string_view line) { inspect(line); });
  if (upper(variables["NCCL_DEBUG"]) != "WARN" || variables.contains("NCCL_DEBUG_FILE")) return;
  // Open for writing too, so that it does not end between two of the rank's processes.
  Fd pipe(::mkfifo(path.c_str(), 0600) == 0 ? ::open(path.c_str(), O_RDWR | O_CLOEXEC) : -1);
  if (!pipe) throw_errno("cannot make " + path);
  variables["NCCL_DEBUG"] = "INFO";
  variables["NCCL_DEBUG_SUBSYS"] = "INIT";
  variables["NCCL_DEBUG_FILE"] = path;
  reader_.spawn(filter(std::move(pipe)));
}

Task<> NcclLog::filter(Fd pipe) {
  FdStream stream(std::move(pipe));
  LineSplitter splitter;
  while (true) {
    const std::string bytes = co_await stream.read();
    if (bytes.empty()) co_return;
    for (const auto& line : splitter.feed(bytes, wall_clock_us())) {
      inspect(line);
      if (!line.empty() && !contains(line, " NCCL INFO ")) log_.note(line);
    }
  }
}

void NcclLog::inspect(std::string_view line) {
  if (uses_sockets_ || !contains(line, "NCCL INFO Using network Socket")) return;
  uses_sockets_ = true;
  log_.note(
      "clusterctl: WARNING: NCCL is using TCP sockets, and not this host's fast network; "
      "--setenv NCCL_DEBUG=INFO shows why");
}

}  // namespace clusterctl

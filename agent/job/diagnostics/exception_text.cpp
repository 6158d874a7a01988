#include "agent/job/diagnostics/exception_text.hpp"

#include <algorithm>
#include <utility>

#include "common/os/spawn.hpp"

namespace clusterctl {
namespace {

constexpr size_t enough_text = 400;

bool is_boilerplate(std::string_view line) {
  constexpr std::array starts = {"CUDA kernel errors might be", "For debugging consider",
                                 "Compile with `TORCH_USE",     "Search for `cuda",
                                 "Exception raised from",       "frame #",
                                 "For further information",     "(1) In PyTorch 2.6",
                                 "(2) Alternatively, to load",  "Check the documentation of",
                                 "Error executing job with"};
  return std::ranges::any_of(starts, [&](const char* start) { return line.starts_with(start); });
}

// torchrun lists the workers that have failed, and last the one that it takes for the cause.
std::vector<FailedWorker> listed_workers(const Strings& report) {
  std::vector<FailedWorker> workers;
  std::optional<int> rank;
  for (const auto& line : report) {
    const Strings fields = words(line);
    const auto number = fields.size() < 3 ? std::nullopt : parse_integer(fields[2]);
    if (!number || !std::in_range<int16_t>(*number)) continue;
    const auto value = static_cast<int>(*number);
    if (fields[0] == "rank") rank = value;
    if (fields[0] != "exitcode" || !rank) continue;
    const ExitStatus status{std::max(value, 0), std::max(-value, 0)};
    workers.push_back({format_text("worker {} {}", *rank, status.describe()),
                       status.signal != 0 ? signal_name(status.signal) : "", rank});
  }
  return workers;
}

}  // namespace

std::string join_message(const Strings& lines) {
  std::string text;
  bool is_reason = false;
  for (const auto& untrimmed : lines) {
    const std::string_view line = trim(untrimmed);
    if (line.empty() || is_boilerplate(line)) continue;
    // NCCL gives its reason last, after text that is the same for every error of a kind.
    is_reason |= contains(lower(line), "last error:");
    if (text.size() > (is_reason ? 2 : 1) * enough_text) continue;
    text += (text.empty() ? "" : " ") + std::string(line);
  }
  return text;
}

std::string describe_exception(const Traceback& traceback) {
  const auto& chain = traceback.chain;
  std::string text = join_message(chain.back().message);
  // The reason is in any of them, and libraries often repeat it.
  for (size_t i = chain.size() - 1; i-- > 0 && text.size() < 2 * enough_text;) {
    const std::string earlier = join_message(chain[i].message);
    if (contains(text, trim(std::string_view(earlier).substr(earlier.find(':') + 1)))) continue;
    text += (chain[i + 1].is_from_previous ? "; caused by " : "; while handling ") + earlier;
  }
  return traceback.worker.empty() ? text : format_text("{} (in {})", text, traceback.worker);
}

std::optional<FailedWorker> find_failed_worker(const PythonException& exception) {
  const std::string& first = exception.message.front();
  if (contains(first, "ChildFailedError")) {
    const std::vector<FailedWorker> workers = listed_workers(exception.message);
    FailedWorker cause = workers.empty() ? FailedWorker{"a worker failed"} : workers.back();
    for (const FailedWorker& one : workers) {
      // torchrun sends the one, and victims end with the other.
      if (!one.signal.empty() && one.signal != "SIGTERM" && one.signal != "SIGABRT")
        cause.other_kill = one.text;
    }
    return cause;
  }
  if (contains(first, "CalledProcessError") || contains(first, "ProcessExitedException") ||
      contains(first, "exited unexpectedly")) {
    return FailedWorker{.signal = contains(first, "SIGKILL") ? "SIGKILL" : "", .is_certain = false};
  }
  return std::nullopt;
}

}  // namespace clusterctl

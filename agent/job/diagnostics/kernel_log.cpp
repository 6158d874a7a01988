#include "agent/job/diagnostics/kernel_log.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "common/async/child.hpp"
#include "common/model/xid.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

constexpr Duration reading_limit = 2s;

Task<std::optional<std::string>> output_of(Strings command) {
  command[0] = find_program(command[0], variable("PATH") + ":/usr/bin:/bin");
  if (command[0].empty()) co_return std::nullopt;
  try {
    const Command reader{.arguments = std::move(command)};
    Captured run = co_await capture(reader, reading_limit);
    if (run.status.ok()) co_return std::move(run.output);
    co_return std::nullopt;
  } catch (const Error&) {
    co_return std::nullopt;
  }
}

// Saves starting journalctl, which is slow to load.
bool may_read_journal() {
  for (const std::string top : {"/run", "/var"}) {
    for (const auto& file : glob_paths(top + "/log/journal/*/system.journal")) {
      if (::access(file.c_str(), R_OK) == 0) return true;
    }
  }
  return false;
}

// The user's signatures come first, and replace the table's entries of the same name.
std::optional<ErrorTail> explain_gpu_error(const std::string& line, const GpuError& error,
                                           const Signatures& signatures) {
  ErrorTail words{.text = last_line(error.text), .is_error = true};
  for (const Signature& signature : signatures) {
    if (!signature.in_kernel_log || !matches(signature, line)) continue;
    words.fix = signature.fix;
    words.signature = signature.name;
    words.fault = signature.fault;
    return words;
  }
  const XidKind& kind = *error.kind;
  if (kind.severity < XidSeverity::program ||
      std::ranges::count(signatures, kind.signature, &Signature::name) > 0) {
    return std::nullopt;
  }
  words.fix = kind.fix;
  words.signature = kind.signature;
  words.fault = kind.severity == XidSeverity::fatal ? Fault::host : Fault::rank;
  return words;
}

}  // namespace

Task<std::optional<std::string>> read_kernel_log() {
  const Strings dmesg = {"dmesg"};
  const Strings journal = {"journalctl", "--dmesg",      "--quiet",
                           "--no-pager", "--lines=5000", "--output=short-monotonic"};
  std::optional<std::string> log = co_await output_of(dmesg);
  if (log || !may_read_journal()) co_return log;
  log = co_await output_of(journal);
  co_return trim(log.value_or("")).empty() ? std::nullopt : log;
}

Task<Strings> read_gpu_messages() {
  const std::optional<std::string> log = co_await read_kernel_log();
  Strings lines = split(log.value_or(""), '\n');
  std::erase_if(lines, [](const std::string& line) { return !gpu_error_in(line); });
  co_return lines;
}

std::optional<KernelEvent> find_gpu_event(const Strings& lines, const Strings& earlier,
                                          const Strings& bus_ids, const Signatures& signatures) {
  const std::set<std::string> old(earlier.begin(), earlier.end());
  std::optional<KernelEvent> first;
  for (const auto& line : lines) {
    const auto error = gpu_error_in(line);
    if (!error || old.contains(line)) continue;
    const auto gpu =
        std::ranges::find_if(bus_ids, [&](const std::string& id) { return error->concerns(id); });
    const auto words = explain_gpu_error(line, *error, signatures);
    if (!words || (gpu == bus_ids.end() && !error->address.empty())) continue;
    KernelEvent event{.words = *words};
    if (gpu != bus_ids.end()) event.rank = static_cast<int>(gpu - bus_ids.begin());
    // A failing GPU often shows first as what looks like the program's mistake.
    if (words->fault == Fault::host) return event;
    if (!first) first = std::move(event);
  }
  return first;
}

}  // namespace clusterctl

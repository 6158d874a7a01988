// Xids, SXids and the kernel's other complaints.
#include <algorithm>
#include <map>

#include "clusterctl/health/rules/checks.hpp"
#include "common/model/kernel_errors.hpp"
#include "common/model/xid.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

constexpr int64_t hour_s = 3600;
constexpr int64_t window_s = 72 * hour_s;
// For errors after which the GPU is as good as before.
constexpr int64_t short_window_s = 2 * hour_s;

std::string when(const KernelLine& line) {
  if (!line.age_s) return "";
  return *line.age_s < hour_s ? " in the last hour"
                              : format_text(" {} ago", counted(*line.age_s / hour_s, "hour"));
}

std::string name_gpu(const GpuFacts& facts, const GpuError& error) {
  for (const Gpu& gpu : facts.gpus) {
    if (error.concerns(gpu.bus_id)) return format_text("GPU {}", gpu.index);
  }
  return format_text("the GPU at {}", error.address);
}

// The newest line of each kind speaks for all.
class Reader {
public:
  explicit Reader(const GpuFacts& gpus) : gpus_(gpus) {}

  void read(const KernelLine& line) {
    const KernelError* problem = kernel_error_in(line.text);
    if (line.age_s > window_s) return;
    if (const auto error = gpu_error_in(line.text)) {
      read_gpu_error(line, *error);
    } else if (problem != nullptr) {
      const std::string text = last_line(line.text.substr(line.text.find(problem->words[0])));
      found_[std::string(problem->check)] = {
          {std::string(problem->check), problem->fails ? Severity::fail : Severity::warn,
           format_text("the kernel logged this{}: {}", when(line), text),
           std::string(problem->fix)}};
    }
  }

  void tell(std::vector<Finding>& findings) {
    for (auto& [kind, entry] : found_) {
      if (entry.names_gpus && entry.gpus.empty()) continue;
      Finding& finding = findings.emplace_back(entry.finding);
      if (!entry.gpus.empty())
        finding.message = join_some(entry.gpus, ", ", 4) + ": " + finding.message;
    }
  }

private:
  struct Entry {
    Finding finding;
    bool names_gpus = false;
    Strings gpus;
  };

  void read_gpu_error(const KernelLine& line, const GpuError& error) {
    const XidKind& kind = *error.kind;
    const std::string gpu = name_gpu(gpus_, error);
    const auto key_of = [&](const XidKind& one) {
      return format_text("{} {}", error.code, one.meaning);
    };
    if (&kind == &xid::recovered) {
      const auto asked = found_.find(key_of(xid::recovery));
      if (asked != found_.end()) std::erase(asked->second.gpus, gpu);
    }
    const bool is_fatal = kind.severity == XidSeverity::fatal;
    const bool leaves_a_mark = is_fatal || kind.signature == xid::worn.signature ||
                               kind.signature == xid::link_noise.signature;
    if (kind.severity == XidSeverity::harmless || (!leaves_a_mark && line.age_s > short_window_s)) {
      return;
    }
    Finding finding{kind.severity == XidSeverity::program ? "gpu.xid_program" : "gpu.xid",
                    is_fatal ? Severity::fail : Severity::warn,
                    format_text("Xid {}{}, {}", error.code, when(line), kind.meaning),
                    std::string(kind.fix)};
    if (error.address.empty()) {
      if (error.is_of_switch) finding.check = "gpu.sxid";
      finding.message =
          format_text("{} logged this{}: {}", error.is_of_switch ? "an NVSwitch" : "the driver",
                      when(line), last_line(error.text));
      Entry& last = found_[format_text("{} {}", finding.check, is_fatal)];
      last = {std::move(finding)};
      return;
    }
    Entry& entry = found_[key_of(kind)];
    entry.finding = std::move(finding);
    entry.names_gpus = true;
    if (!contains(entry.gpus, gpu)) entry.gpus.push_back(gpu);
  }

  const GpuFacts& gpus_;
  std::map<std::string, Entry> found_;
};

}  // namespace

void check_kernel_log(HostReport& report) {
  const HostFacts& facts = *report.facts;
  if (const auto& lines = facts.health.privileged.kernel_log) {
    Reader reader(facts.gpu);
    for (const KernelLine& line : *lines) reader.read(line);
    reader.tell(report.findings);
  } else if (facts.gpu.query != GpuQuery::no_tool) {
    report.findings.push_back({"gpu.xid", Severity::skipped,
                               "the kernel's log, where Xids are, could not be read",
                               "run check with --sudo"});
  }
}

}  // namespace clusterctl

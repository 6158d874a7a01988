// What often takes root to read: the kernel's log, Fabric Manager's, and PCI settings.
#include <fcntl.h>

#include <algorithm>
#include <cstring>

#include "agent/facts/machine.hpp"
#include "agent/health/health.hpp"
#include "agent/job/diagnostics/kernel_log.hpp"
#include "common/model/kernel_errors.hpp"
#include "common/model/xid.hpp"
#include "common/os/files.hpp"

namespace clusterctl {
namespace {

constexpr size_t max_lines = 300;
constexpr size_t max_lines_alike = 8;

// "[  171167.620236] ..." or "6,3964,206764307,-;...". A date gives nothing.
std::optional<double> seconds_since_boot(std::string_view line) {
  if (line.starts_with('[')) {
    const std::string_view stamp = trim(line.substr(1, line.find(']') - 1));
    return parse_integer(stamp.substr(0, stamp.find('.')));
  }
  const Strings fields = split(line.substr(0, line.find(';')), ',');
  const auto microseconds = fields.size() >= 4 ? parse_integer(fields[2]) : std::nullopt;
  return microseconds ? std::optional(static_cast<double>(*microseconds) / 1e6) : std::nullopt;
}

uint32_t word_at(const std::string& config, size_t offset) {
  uint32_t word = 0;
  if (offset + sizeof word <= config.size()) std::memcpy(&word, &config[offset], sizeof word);
  return word;
}

// Walks the list of extended capabilities to that of Access Control Services.
bool redirects_peers(const std::string& config) {
  constexpr uint32_t acs = 0x000d;
  constexpr uint32_t redirections = 0x000c;  // Of requests, and of completions.
  size_t offset = 0x100;
  for (int hops = 0; offset >= 0x100 && hops < 64; ++hops) {
    const uint32_t header = word_at(config, offset);
    if ((header & 0xffffU) == acs)
      return ((word_at(config, offset + 4) >> 16U) & redirections) != 0;
    offset = header >> 20U;
  }
  return false;
}

std::optional<Strings> read_fabric_errors() {
  constexpr int64_t tail_bytes = int64_t{1} << 20;
  const std::string path = "/var/log/fabricmanager.log";
  const Fd log(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!log) return errno == ENOENT ? std::optional(Strings()) : std::nullopt;
  const int64_t start = std::max<int64_t>(0, examine_file(path).bytes - tail_bytes);
  return pick_fabric_errors(read_range(log, start, tail_bytes));
}

}  // namespace

std::vector<KernelLine> pick_kernel_lines(std::string_view log, double uptime_s) {
  const Strings lines = split(log, '\n');
  std::vector<KernelLine> picked;
  std::map<std::string, size_t> alike;
  // From the newest back, and few of a kind, so that a storm of one Xid hides no other.
  for (auto line = lines.rbegin(); line != lines.rend() && picked.size() < max_lines; ++line) {
    const auto error = gpu_error_in(*line);
    const KernelError* problem = kernel_error_in(*line);
    if (!error && problem == nullptr) continue;
    const std::string sort =
        error ? format_text("{} {} {}", error->address, error->code, error->kind->meaning)
              : std::string(problem->words[0]);
    if (++alike[sort] > max_lines_alike) continue;
    KernelLine& kept = picked.emplace_back(line->substr(0, 400));
    if (const auto at = seconds_since_boot(*line)) kept.age_s = std::max(0.0, uptime_s - *at);
  }
  std::ranges::reverse(picked);
  return picked;
}

Strings pick_fabric_errors(std::string_view log) {
  Strings errors;
  for (const auto& line : split(log, '\n')) {
    if (contains(line, "Fabric Manager version")) errors.clear();
    const size_t at = line.find("detected NVSwitch");
    if (at != std::string::npos && errors.size() < max_lines)
      errors.push_back(last_line(line.substr(at)));
  }
  return errors;
}

std::optional<Strings> find_acs_bridges(const std::string& root) {
  constexpr size_t public_bytes = 64;
  Strings bridges;
  for (const auto& gpu : glob_paths(root + "/sys/bus/pci/drivers/nvidia/0*")) {
    // Only a switch between devices matters. The topmost is the root port, where it may be on.
    for (std::string above = parent_folder(real_path(gpu));
         is_file(parent_folder(above) + "/config"); above = parent_folder(above)) {
      const std::string config = read_file(above + "/config").value_or("");
      if (config.size() <= public_bytes) return std::nullopt;
      const std::string address = split(above, '/').back();
      if (redirects_peers(config) && !contains(bridges, address)) bridges.push_back(address);
    }
  }
  return bridges;
}

Task<PrivilegedFacts> gather_privileged() {
  PrivilegedFacts facts{.fabric_errors = read_fabric_errors(), .acs_bridges = find_acs_bridges("")};
  const std::optional<std::string> log = co_await read_kernel_log();
  const double uptime_s = std::strtod(read_value("/proc/uptime").c_str(), nullptr);
  if (log) facts.kernel_log = pick_kernel_lines(*log, uptime_s);
  co_return facts;
}

}  // namespace clusterctl

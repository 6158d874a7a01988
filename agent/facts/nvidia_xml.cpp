#include "agent/facts/nvidia_xml.hpp"

#include <algorithm>
#include <boost/property_tree/xml_parser.hpp>
#include <sstream>

#include "common/text/error.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

using Node = boost::property_tree::ptree;

const Node* descend(const Node* node, std::string_view path) {
  return node != nullptr ? node->get_child_optional({std::string(path), '/'}).get_ptr() : nullptr;
}

std::string raw_text(const Node* parent, std::string_view path) {
  const Node* node = descend(parent, path);
  return node != nullptr ? std::string(trim(node->data())) : "";
}

// Tags were renamed over the years, so this takes the first of them that holds a value.
std::string text(const Node* parent, std::initializer_list<std::string_view> paths) {
  for (const auto path : paths) {
    std::string value = raw_text(parent, path);
    if (!value.empty() && value != "N/A" && !contains(lower(value), "deprecated") &&
        !contains(lower(value), "not supported") && value != "Insufficient Permissions") {
      return value;
    }
  }
  return {};
}

// "81559 MiB" gives 81559.
std::optional<int64_t> number(const Node* parent, std::string_view path) {
  return leading_number(raw_text(parent, path));
}

int64_t sum(const Node* parent, std::initializer_list<std::string_view> paths) {
  int64_t total = 0;
  for (const auto path : paths)
    total += std::min<int64_t>(number(parent, path).value_or(0), INT32_MAX);
  return total;
}

bool any_says_yes(const Node* parent, std::initializer_list<std::string_view> paths) {
  return std::ranges::any_of(
      paths, [&](std::string_view path) { return raw_text(parent, path) == "Yes"; });
}

std::vector<const Node*> children(const Node* parent, const char* name) {
  std::vector<const Node*> found;
  if (parent == nullptr) return found;
  for (const auto& [tag, child] : *parent) {
    if (tag == name) found.push_back(&child);
  }
  return found;
}

int64_t uncorrectable_errors(const Node* counts) {
  return sum(counts, {"double_bit/total", "dram_uncorrectable", "sram_uncorrectable",
                      "sram_uncorrectable_parity", "sram_uncorrectable_secded"});
}

GpuMemoryHealth read_memory(const Node* gpu) {
  const Node* errors = descend(gpu, "ecc_errors");
  return {
      .ecc = text(gpu, {"ecc_mode/current_ecc"}),
      .pending_ecc = text(gpu, {"ecc_mode/pending_ecc"}),
      .recent_uncorrectable = uncorrectable_errors(descend(errors, "volatile")),
      .lifetime_uncorrectable = uncorrectable_errors(descend(errors, "aggregate")),
      .sram_correctable = sum(errors, {"aggregate/sram_correctable"}),
      .dram_correctable = sum(errors, {"aggregate/dram_correctable", "aggregate/single_bit/total"}),
      .past_sram_limit = any_says_yes(errors, {"aggregate/sram_threshold_exceeded"}),
      .is_unrepairable = any_says_yes(errors, {"unrepairable_memory"}),
      .awaits_repair =
          any_says_yes(gpu, {"remapped_rows/remapped_row_pending",
                             "retired_pages/pending_retirement", "retired_pages/pending_blacklist",
                             "ecc_errors/channel_repair_pending", "ecc_errors/tpc_repair_pending"}),
      .remap_failed = any_says_yes(gpu, {"remapped_rows/remapped_row_failure"}),
      .remapped_rows = sum(gpu, {"remapped_rows/remapped_row_unc"}),
      .retired_pages = sum(gpu, {"retired_pages/double_bit_retirement/retired_count",
                                 "retired_pages/multiple_single_bit_retirement/retired_count"})};
}

GpuLinks read_links(const Node* gpu) {
  const Node* link = descend(gpu, "pci/pci_gpu_link_info");
  GpuLinks links{.pcie_width = number(link, "link_widths/current_link_width"),
                 .pcie_max_width = number(link, "link_widths/max_link_width"),
                 .pcie_generation = number(link, "pcie_gen/current_link_gen"),
                 .pcie_max_generation = number(link, "pcie_gen/max_link_gen"),
                 .pcie_replays = sum(gpu, {"pci/replay_counter"}),
                 .fabric_state = text(gpu, {"fabric/state"}),
                 .fabric_status = text(gpu, {"fabric/status"}),
                 .fabric_health = text(gpu, {"fabric/health/summary"})};
  // Drivers before 580 give no summary.
  if (raw_text(gpu, "fabric/health/route_unhealthy") == "True") links.fabric_health = "Unhealthy";
  if (links.fabric_health.empty() && raw_text(gpu, "fabric/health/bandwidth") == "Degraded") {
    links.fabric_health = "Degraded";
  }
  return links;
}

Strings read_slowdowns(const Node* gpu) {
  Strings active;
  for (const char* reason :
       {"hw_slowdown", "hw_thermal_slowdown", "hw_power_brake_slowdown", "sw_thermal_slowdown"}) {
    for (const char* era : {"event", "throttle"}) {
      if (raw_text(gpu, format_text("clocks_{0}_reasons/clocks_{0}_reason_{1}", era, reason)) ==
          "Active")
        active.emplace_back(reason);
    }
  }
  return active;
}

GpuHealth read_health(const Node* gpu) {
  GpuHealth health{
      .serial = text(gpu, {"serial"}),
      .vbios = text(gpu, {"vbios_version"}),
      .gsp_firmware = text(gpu, {"gsp_firmware_version"}),
      .persistence = text(gpu, {"persistence_mode"}),
      .compute_mode = text(gpu, {"compute_mode"}),
      .recovery_action = text(gpu, {"gpu_recovery_action"}),
      .slowdowns = read_slowdowns(gpu),
      .use_percent = number(gpu, "utilization/gpu_util"),
      .celsius = number(gpu, "temperature/gpu_temp"),
      .max_celsius = leading_number(text(
          gpu, {"temperature/gpu_temp_max_gpu_threshold", "temperature/gpu_temp_slow_threshold"})),
      .memory_celsius = number(gpu, "temperature/memory_temp"),
      .max_memory_celsius = number(gpu, "temperature/gpu_temp_max_mem_threshold"),
      .watts = leading_number(text(
          gpu, {"gpu_power_readings/average_power_draw", "gpu_power_readings/instant_power_draw",
                "gpu_power_readings/power_draw", "power_readings/power_draw"})),
      .max_watts = leading_number(
          text(gpu, {"gpu_power_readings/current_power_limit", "power_readings/power_limit"})),
      .application_mhz = number(gpu, "applications_clocks/graphics_clock"),
      .memory = read_memory(gpu),
      .links = read_links(gpu)};
  // Recent GPUs give no limit, but how far they are below it.
  const auto margin = number(gpu, "temperature/gpu_temp_tlimit");
  if (margin && health.celsius && !health.max_celsius)
    health.max_celsius = *health.celsius + *margin;
  if (health.recovery_action == "None") health.recovery_action.clear();
  if (any_says_yes(gpu, {"gpu_reset_status/reset_required",
                         "gpu_reset_status/drain_and_reset_recommended"})) {
    health.recovery_action = "Reset";
  }
  return health;
}

Gpu read_gpu(const Node* node, size_t index) {
  Gpu gpu{.index = static_cast<int>(index),
          .uuid = text(node, {"uuid"}),
          .name = text(node, {"product_name"}),
          .architecture = text(node, {"product_architecture"}),
          .memory_mib = number(node, "fb_memory_usage/total"),
          .used_mib = number(node, "fb_memory_usage/used"),
          .free_mib = number(node, "fb_memory_usage/free"),
          .mig = raw_text(node, "mig_mode/current_mig") == "Enabled",
          .health = read_health(node)};
  gpu.bus_id = raw_text(node, "<xmlattr>/id");
  const std::string memory = raw_text(node, "fb_memory_usage/total");
  gpu.lost = contains(memory, "GPU is lost") || contains(memory, "requires reset") ||
             contains(memory, "Unknown Error");
  for (const Node* process : children(descend(node, "processes"), "process_info")) {
    // "G" and "C+G" are desktops and browsers, which leave the GPU usable.
    if (contains(raw_text(process, "type"), "G")) continue;
    gpu.processes.push_back({.pid = static_cast<int>(number(process, "pid").value_or(0)),
                             .name = text(process, {"process_name"})});
  }
  return gpu;
}

// These lists are most of a report, and take most of the time to parse.
std::string without_supported_clocks(std::string_view xml) {
  std::string kept;
  while (true) {
    const size_t start = xml.find("<supported_clocks>");
    const size_t end = xml.find("</supported_clocks>", start);
    if (end == std::string_view::npos) return kept.append(xml);
    kept.append(xml.substr(0, xml.find('>', start) + 1));
    xml.remove_prefix(end);
  }
}

// The parser recurses.
void require_shallow(std::string_view xml) {
  constexpr int deepest = 64;
  int depth = 0;
  for (size_t at = xml.find('<'); at != std::string_view::npos; at = xml.find('<', at + 1)) {
    const std::string_view tag = xml.substr(at, xml.find_first_of("<>", at + 1) - at);
    if (tag.starts_with("</")) {
      depth = std::max(0, depth - 1);
    } else if (!tag.ends_with('/') && !tag.starts_with("<!") && ++depth > deepest) {
      throw Error("its output is nested too deeply");
    }
  }
}

}  // namespace

GpuFacts parse_nvidia_xml(std::string_view output) {
  // Warnings, such as the one about a corrupt infoROM, may stand before or after the document.
  constexpr std::string_view closing_tag = "</nvidia_smi_log>";
  const size_t start = output.find("<nvidia_smi_log");
  const size_t end = output.rfind(closing_tag);
  if (end == std::string_view::npos || start > end)
    throw Error("its output is not a complete report");
  std::istringstream xml(
      without_supported_clocks(output.substr(start, end + closing_tag.size() - start)));
  require_shallow(xml.view());

  Node document;
  try {
    read_xml(xml, document);
  } catch (const boost::property_tree::xml_parser_error& error) {
    throw Error(format_text("its output is not XML ({})", error.message()));
  }
  const Node* log = descend(&document, "nvidia_smi_log");
  GpuFacts facts{.query = GpuQuery::answered,
                 .driver_version = text(log, {"kmd_version", "driver_version"}),
                 .cuda_version = text(log, {"cuda_umd_version", "cuda_version"})};
  for (const Node* gpu : children(log, "gpu"))
    facts.gpus.push_back(read_gpu(gpu, facts.gpus.size()));
  return facts;
}

}  // namespace clusterctl

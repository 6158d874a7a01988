#include "clusterctl/ops/playbook/facts.hpp"

#include <algorithm>
#include <variant>

namespace clusterctl {
namespace {

using Fact = std::variant<std::string, int64_t, bool>;

int64_t major_of(const std::string& version) {
  return parse_integer(split(version, '.').front()).value_or(0);
}

std::map<std::string, Fact> facts_of(const OsFacts& host, const std::string& name, size_t index) {
  const GpuFacts& gpu = host.gpu;
  return {
      {"host", name},
      {"index", static_cast<int64_t>(index)},
      {"hostname", host.hostname},
      {"address", host.address},
      {"user", host.user},
      {"home", host.home},
      {"arch", host.architecture},
      {"kernel", host.kernel},
      {"kernel_series", host.kernel.substr(0, host.kernel.find('.', host.kernel.find('.') + 1))},
      {"os", host.os},
      {"os_family", host.os_family},
      {"os_version", host.os_version},
      {"os_major", major_of(host.os_version)},
      {"os_codename", host.os_codename},
      {"systemd", host.has_systemd},
      {"cpus", int64_t{host.cpus}},
      {"memory_mib", host.memory_mib},
      {"nvswitches", int64_t{host.nvswitches}},
      {"efa_devices", int64_t{host.efa_devices}},
      {"gpus", std::max<int64_t>(gpu.pci_devices, std::ssize(gpu.gpus))},
      {"gpu_name", gpu.gpus.empty() ? "" : gpu.gpus.front().name},
      {"gpus_before_turing", gpu.has_pre_turing_device},
      {"driver_version", gpu.driver_version},
      {"driver_major", major_of(gpu.driver_version)}};
}

}  // namespace

Strings fact_names() {
  Strings names = {"hosts", "group_names"};
  for (const auto& [name, value] : facts_of({}, "", 0)) names.push_back(name);
  return names;
}

bool is_gpu_fact(const std::string& name) {
  return name.starts_with("gpu") || name.starts_with("driver_");
}

void fill_values(Values& values, const Playbook& playbook, const OsFacts& os_facts,
                 const Strings& hosts, size_t index) {
  for (const auto& [name, fact] : facts_of(os_facts, hosts.at(index), index)) {
    if (const auto* text = std::get_if<std::string>(&fact)) values.set(name, *text);
    if (const auto* number = std::get_if<int64_t>(&fact)) values.set(name, *number);
    if (const auto* is_on = std::get_if<bool>(&fact)) values.set_switch(name, *is_on);
  }
  values.set_list("hosts", hosts);
  for (const YamlNode& variable : playbook.variables) values.define(variable);
}

}  // namespace clusterctl

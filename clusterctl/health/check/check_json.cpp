// Scripts rely on these fields: add to them, and never rename or remove one.
#include "clusterctl/health/check/check_result.hpp"
#include "clusterctl/health/rules/readings.hpp"
#include "clusterctl/ui/finding_json.hpp"
#include "clusterctl/ui/json_parts.hpp"

namespace clusterctl {
namespace {

Json gpu_json(const Gpu& gpu) {
  return {{"index", gpu.index},
          {"name", gpu.name},
          {"uuid", gpu.uuid},
          {"memory_mib", reflect(gpu.memory_mib)},
          {"free_mib", reflect(gpu.free_mib)},
          {"taken", text_or_null(why_taken(gpu))}};
}

Json interface_json(const Interface& interface) {
  const auto with_prefix = [](const Address& one) {
    return format_text("{}/{}", one.ip, one.prefix);
  };
  return {{"name", interface.name},
          {"up", interface.up},
          {"addresses", list_of(interface.addresses, with_prefix)},
          {"speed_mbps", reflect(interface.speed_mbps)},
          {"mtu", interface.mtu}};
}

Json readings_json(const HostFacts& facts) {
  Json object = Json::object();
  for (const auto& [name, value] : readings_of(facts)) object[name] = text_or_null(value);
  return object;
}

Json host_json(const HostReport& report) {
  const HostFacts facts = report.facts.value_or(HostFacts());
  const auto if_known = [&](const Json& value) { return report.facts ? value : Json(); };
  return {{"name", report.name},
          {"status", name_of(report.status())},
          {"transport", text_or_null(report.transport)},
          {"hostname", text_or_null(facts.hostname)},
          {"slots", reflect(report.slots)},
          {"driver_version", text_or_null(facts.gpu.driver_version)},
          {"cuda_version", text_or_null(facts.gpu.cuda_version)},
          {"gpus", list_of(facts.gpu.gpus, gpu_json)},
          {"cpus", if_known(facts.cpus.size())},
          {"memory_mib", if_known(facts.memory_mib)},
          {"interfaces", list_of(facts.interfaces, interface_json)},
          {"environment", text_or_null(facts.environment.location)},
          {"trainer", text_or_null(facts.environment.trainer)},
          {"mpirun", text_or_null(facts.environment.mpirun)},
          {"mpi_version", text_or_null(facts.environment.mpi_version)},
          {"readings", report.facts ? readings_json(facts) : Json()},
          {"findings", list_of(report.findings, finding_json)},
          {"ignored", list_of(report.ignored, finding_json)}};
}

Json device_json(const DeviceMeasure& device) {
  return {{"gpu", reflect(device.gpu)},
          {"model", device.model},
          {"flops", device.flops},
          {"copy_bytes_per_s", reflect(device.copy_rate)},
          {"wrong_results", device.wrong}};
}

Json measures_json(const HostMeasures& host) {
  return {{"devices", list_of(host.devices, device_json)},
          {"inside_bytes_per_s", reflect(host.inside_rate)},
          {"inside_transport", text_or_null(host.inside_transport)},
          {"tcp_bytes_per_s", host.tcp ? Json(host.tcp->rate) : Json()},
          {"between_bytes_per_s", host.between ? Json(host.between->rate) : Json()}};
}

}  // namespace

std::string check_json(const CheckResult& result) {
  Json fields = {{"hosts", list_of(result.reports, host_json)}};
  if (const auto& measures = result.measures) {
    const auto pair_json = [&](const PairMeasure& pair) {
      return Json{{"hosts", Json::array({result.reports[pair.first].name,
                                         result.reports[pair.second].name})},
                  {"bytes_per_s", pair.rate},
                  {"transport", text_or_null(pair.transport)},
                  {"error", text_or_null(pair.error)}};
    };
    for (size_t i = 0; i < result.reports.size(); ++i)
      fields["hosts"][i]["deep"] = measures_json(measures->hosts[i]);
    fields["tcp_pairs"] = list_of(measures->tcp, pair_json);
    fields["allreduce_pairs"] = list_of(measures->between, pair_json);
  }
  if (result.since_us)
    fields["changes"] = list_of(result.changes, [](const Change& one) {
      return Json{{"host", one.host}, {"text", one.text}};
    });
  return document(fields);
}

}  // namespace clusterctl

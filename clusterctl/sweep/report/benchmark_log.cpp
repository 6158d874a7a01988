#include "clusterctl/sweep/report/benchmark_log.hpp"

#include "common/model/median.hpp"
#include "common/text/timestamp.hpp"
#include "common/wire/reflect.hpp"

namespace clusterctl {
namespace {

std::string text_at(const Json& object, const char* pointer) {
  const Json::json_pointer path(pointer);
  if (!object.contains(path) || object[path].is_null()) return {};
  return object[path].is_string() ? object[path].get<std::string>() : dump_json(object[path]);
}

std::optional<int> count_in(const std::string& text) {
  const int64_t count = parse_integer(text).value_or(0);
  return count > 0 && count < 1'000'000 ? std::optional(static_cast<int>(count)) : std::nullopt;
}

void add_parameters(const Json& log, Run& run) {
  for (const char* list : {"tensorflow_environment_variables", "run_parameters"}) {
    for (const Json& one : log.value(list, Json::array())) {
      std::string& value = run.parameters[text_at(one, "/name")];
      for (const char* kind :
           {"/value", "/string_value", "/long_value", "/float_value", "/bool_value"}) {
        value += text_at(one, kind);
      }
    }
  }
  for (const char* name : {"instance_count", "num_hosts", "num_nodes"}) {
    if (run.parameters.contains(name)) run.hosts = count_in(run.parameters[name]);
  }
  if (run.parameters.contains("instance_type")) run.fleet = run.parameters["instance_type"];
}

void add_speeds(std::string_view metric_log, Run& run) {
  for (const auto& line : split(metric_log, '\n')) {
    Json metric;
    try {
      metric = parse_json(line);
    } catch (const std::exception&) {
      continue;
    }
    if (!metric.contains("value") || !metric["value"].is_number()) continue;
    const std::string name = text_at(metric, "/name");
    if (name == "average_examples_per_sec") run.images_per_second = metric["value"].get<double>();
    if (name == "current_examples_per_sec" || name == "exp_per_second") {
      run.samples.push_back(metric["value"].get<double>());
    }
  }
  if (!run.images_per_second && !run.samples.empty()) run.images_per_second = median(run.samples);
}

}  // namespace

Run read_benchmark_logs(std::string_view run_log, std::string_view metric_log) {
  try {
    const Json log = parse_json(run_log);
    if (!log.is_object()) throw Error("it is not an object");
    Run run{.state = RunState::succeeded,
            .dataset = text_at(log, "/dataset/name"),
            .model = text_at(log, "/model_name"),
            .cpu = text_at(log, "/machine_config/cpu_info/cpu_info"),
            .gpu = text_at(log, "/machine_config/gpu_info/model"),
            .versions = {{"tensorflow", text_at(log, "/tensorflow_version/version")}},
            .date_us = parse_timestamp(text_at(log, "/run_date")).value_or(0)};
    add_parameters(log, run);
    // The log is of one host.
    run.gpus = count_in(text_at(log, "/machine_config/gpu_info/count")).value_or(0) *
               std::min(run.hosts.value_or(1), 2000);
    add_speeds(metric_log, run);
    return run;
  } catch (const std::exception& error) {
    throw Error(format_text("its {} is damaged: {}", run_log_name, error.what()));
  }
}

}  // namespace clusterctl

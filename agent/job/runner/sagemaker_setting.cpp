#include "agent/job/runner/sagemaker_setting.hpp"

#include "common/sagemaker/hyperparameters.hpp"
#include "common/sagemaker/values.hpp"

namespace clusterctl {
namespace {

// Its keys are sorted, as the toolkit's are.
using Sorted = nlohmann::json;

constexpr const char* group = "homogeneousCluster";
constexpr int log_level_info = 20;

// Of the whole environment, these also get a variable each.
const Strings own_variables = words(
    "current_host current_instance_group current_instance_group_hosts current_instance_type "
    "distribution_instance_groups framework_module hosts input_config_dir input_data_config "
    "input_dir instance_groups instance_groups_dict is_hetero log_level model_dir module_dir "
    "module_name network_interface_name num_cpus num_gpus num_neurons output_data_dir output_dir "
    "output_intermediate_dir resource_config user_entry_point");
// The toolkit reads these itself, and does not pass them on as the framework's.
const Strings toolkit_settings = words(
    "sagemaker_program sagemaker_submit_directory sagemaker_enable_cloudwatch_metrics "
    "sagemaker_region sagemaker_container_log_level sagemaker_job_name sagemaker_s3_output");

std::string text_of(const Sorted& value) {
  if (value.is_string()) return value.get<std::string>();
  return value.is_null() ? "" : value.dump(-1, ' ', true, Sorted::error_handler_t::replace);
}

std::string script_in(const Strings& program) {
  for (const auto& word : program) {
    if (word.ends_with(".py") || word.ends_with(".sh")) return word;
  }
  return program.at(0);
}

Variables all_hyperparameters(const Job& job) {
  const JobRequest& request = job.request;
  Variables all = request.hyperparameters;
  // Under the name `train`, an image's own toolkit chooses the script and starts its processes.
  if (request.program.at(0) == sagemaker_entry) return all;
  all.try_emplace("sagemaker_program", Sorted(script_in(request.program)).dump());
  if (request.mpi) {
    all.insert(
        {{"sagemaker_mpi_enabled", "true"},
         {"sagemaker_mpi_num_of_processes_per_host", std::to_string(job.hosts[0].ranks)},
         {"sagemaker_mpi_custom_mpi_options", Sorted(shell_line(request.mpi_options)).dump()}});
  } else if (!request.per_node) {
    all.try_emplace("sagemaker_torch_distributed_enabled", "true");
  }
  return all;
}

Sorted resource_config(const Job& job, const SageMakerHost& host) {
  Strings hosts;
  for (const JobHost& one : job.hosts) hosts.push_back(one.address);
  const Sorted members = {
      {"instance_group_name", group}, {"instance_type", "local"}, {"hosts", hosts}};
  return {{"current_host", hosts.at(host.index)},
          {"current_group_name", group},
          {"current_instance_type", "local"},
          {"hosts", hosts},
          {"instance_groups", Sorted::array({members})},
          {"network_interface_name", host.interface}};
}

Sorted input_data_config(const JobRequest& request) {
  Sorted config = Sorted::object();
  for (const DataChannel& channel : request.channels) {
    config[channel.name] = {
        {"TrainingInputMode", channel.is_piped ? "Pipe" : "File"},
        {"S3DistributionType", channel.is_sharded ? "ShardedByS3Key" : "FullyReplicated"},
        {"RecordWrapperType", "None"}};
  }
  return config;
}

void add_hyperparameters(const Variables& all, Sorted& environment) {
  Sorted own = Sorted::object();
  Sorted framework = Sorted::object();
  Sorted toolkit = Sorted::object();
  bool is_distributed = false;
  for (const auto& [name, text] : all) {
    const Sorted value = decode_hyperparameter(text);
    const bool is_frameworks = name.starts_with("sagemaker_") && !contains(toolkit_settings, name);
    (is_frameworks ? framework : is_withheld(name) ? toolkit : own)[name] = value;
    is_distributed |= is_frameworks && name.ends_with("_enabled") && value == true;
  }
  const Sorted& script = toolkit["sagemaker_program"];
  const std::string name = script.is_null() ? "None" : text_of(script);
  environment.update(
      Sorted{{"hyperparameters", own},
             {"additional_framework_parameters", framework},
             {"user_entry_point", script},
             {"module_name", name.ends_with(".py") ? name.substr(0, name.size() - 3) : name},
             {"log_level", toolkit.value("sagemaker_container_log_level", Sorted(log_level_info))},
             {"distribution_instance_groups", is_distributed ? Strings{group} : Strings()},
             {"distribution_hosts", is_distributed ? environment["hosts"] : Sorted::array()}});
}

Sorted training_environment(const Job& job, const SageMakerHost& host, const Variables& all) {
  const Sorted resources = resource_config(job, host);
  Sorted channels = Sorted::object();
  for (const DataChannel& channel : job.request.channels) {
    channels[channel.name] = host.root + "/input/data/" + channel.name;
  }
  Sorted environment = {{"resource_config", resources},
                        {"hosts", resources["hosts"]},
                        {"current_host", resources["current_host"]},
                        {"master_hostname", resources["hosts"][0]},
                        {"is_master", resources["current_host"] == resources["hosts"][0]},
                        {"network_interface_name", host.interface},
                        {"current_instance_type", "local"},
                        {"current_instance_group", group},
                        {"current_instance_group_hosts", resources["hosts"]},
                        {"instance_groups", Strings{group}},
                        {"instance_groups_dict", {{group, resources["instance_groups"][0]}}},
                        {"is_hetero", false},
                        {"topology", Sorted::array()},
                        {"num_cpus", host.cpus},
                        {"num_gpus", job.hosts.at(host.index).gpus},
                        {"num_neurons", 0},
                        {"job_name", job.id},
                        {"input_data_config", input_data_config(job.request)},
                        {"channel_input_dirs", channels},
                        {"input_dir", host.root + "/input"},
                        {"input_config_dir", host.root + "/input/config"},
                        {"model_dir", host.root + "/model"},
                        {"module_dir", host.root + "/code"},
                        {"output_dir", host.root + "/output"},
                        {"output_data_dir", host.root + "/output/data"},
                        {"output_intermediate_dir", host.root + "/output/intermediate"},
                        {"framework_module", nullptr},
                        {"is_modelparallel_enabled", nullptr},
                        {"is_smddprun_installed", false},
                        {"is_smddpmprun_installed", false}};
  add_hyperparameters(all, environment);
  return environment;
}

}  // namespace

SageMakerSetting sagemaker_setting(const Job& job, const SageMakerHost& host) {
  const Variables all = all_hyperparameters(job);
  const Sorted environment = training_environment(job, host, all);
  SageMakerSetting setting{
      .config_files = {{"hyperparameters.json", text_of(all)},
                       {"inputdataconfig.json", text_of(environment["input_data_config"])},
                       {"resourceconfig.json", text_of(environment["resource_config"])}},
      .variables = {{"SAGEMAKER_BASE_DIR", host.root}, {"TRAINING_JOB_NAME", job.id}}};
  const auto set = [&](const std::string& name, const Sorted& value) {
    setting.variables["SM_" + upper(name)] = text_of(value);
  };
  for (const auto& name : own_variables) set(name, environment[name]);
  Strings channels;
  for (const auto& [name, folder] : environment["channel_input_dirs"].items()) {
    channels.push_back(name);
    set("channel_" + name, folder);
  }
  for (const auto& [name, value] : environment["hyperparameters"].items()) set("hp_" + name, value);
  set("channels", channels);
  set("hps", environment["hyperparameters"]);
  set("framework_params", environment["additional_framework_parameters"]);
  set("user_args", hyperparameter_arguments(all));
  set("training_env", environment);
  return setting;
}

}  // namespace clusterctl

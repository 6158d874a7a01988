#include "clusterctl/cloud/ec2/api.hpp"

#include "clusterctl/remote/trace/trace.hpp"

namespace clusterctl {
namespace {

constexpr Duration call_limit = 3min;
constexpr Duration retry_limit = 3min;

bool will_pass(const std::string& code, RetryPolicy wait_limit) {
  if (contains({"RequestLimitExceeded", "Throttling", "ThrottlingException"}, code)) return true;
  return wait_limit == RetryPolicy::fresh_ids &&
         (code.ends_with(".NotFound") || code.ends_with(".InUse") ||
          contains(
              {"InvalidPlacementGroup.Unknown", "DependencyViolation", "IncorrectInstanceState"},
              code));
}

}  // namespace

Task<Json> Ec2::call(std::string operation, Json input, RetryPolicy wait_limit,
                     std::string service) const {
  const Tool aws = find_aws(settings_);
  // With "=", the CLI would still ask for the flags that the JSON stands for.
  const Strings arguments = {service, operation, "--output=json", "--cli-input-json",
                             dump_json(input.is_null() ? Json::object() : input)};
  const Deadline deadline = after(retry_limit);
  for (Duration pause = 500ms;; pause = std::min<Duration>(2 * pause, 15s)) {
    trace(service, operation);
    try {
      const std::string output = co_await run_aws(aws, arguments, call_limit);
      co_return trim(output).empty() ? Json::object() : parse_json(output);
    } catch (const AwsError& error) {
      if (!will_pass(error.code(), wait_limit) || after(pause) > deadline) throw;
      trace(service, error.what());
    }
    co_await sleep_for(pause);
  }
}

Task<Json> Ec2::list(std::string operation, const char* name, Json input) const {
  const Json answer = co_await call(std::move(operation), std::move(input));
  co_return answer.value(name, Json::array());
}

Json filters(const Variables& values) {
  Json list = Json::array();
  for (const auto& [name, value] : values) list.push_back({{"Name", name}, {"Values", {value}}});
  return {{"Filters", list}};
}

Json tagging(const Strings& resource_types, const Variables& tags) {
  Json pairs = Json::array();
  for (const auto& [key, value] : tags) pairs.push_back({{"Key", key}, {"Value", value}});
  Json list = Json::array();
  for (const auto& type : resource_types) list.push_back({{"ResourceType", type}, {"Tags", pairs}});
  return list;
}

std::string tag_of(const Json& resource, std::string_view key) {
  for (const Json& tag : resource.value("Tags", Json::array())) {
    if (text_at(tag, "/Key") == key) return text_at(tag, "/Value");
  }
  return {};
}

std::string text_at(const Json& object, const char* pointer) {
  const Json::json_pointer path(pointer);
  return object.contains(path) && object[path].is_string() ? object[path].get<std::string>() : "";
}

}  // namespace clusterctl

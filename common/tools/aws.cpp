#include "common/tools/aws.hpp"

#include <array>

namespace clusterctl {
namespace {

constexpr std::string_view code_mark = "An error occurred (";

struct Advice {
  std::string_view symptom;
  const char* fix;
};

// The first that matches wins.
constexpr auto advice = std::to_array<Advice>({
    {"Unable to locate credentials", "run aws configure or aws sso login, or set AWS_PROFILE"},
    {"specify a region", "give --region, or run aws configure"},
    {"expired", "renew the credentials, as with aws sso login"},
    {"(AuthFailure)", "check the credentials, and this machine's clock"},
    {"(InvalidAccessKeyId)", "check the credentials"},
    {"(UnauthorizedOperation)",
     "grant that action; docs/reference/iam-policy.md has the least policy"},
    {"(AccessDenied", "grant that action; docs/reference/iam-policy.md has the least policy"},
    {"(NoSuchBucket)", "check its name, or make it with aws s3 mb"},
    {"(ParameterNotFound)", "name an image with --ami"},
    {"(InsufficientInstanceCapacity)", "try later, another region or type, or --reservation"},
    {"(AddressLimitExceeded)", "raise the quota of Elastic IPs, or use --private"},
    {"(RequestLimitExceeded)", "try again in a minute"},
    {"LimitExceeded)", "ask for more in the Service Quotas console"},
    {"(MaxSpotInstanceCountExceeded)", "ask for more in the Service Quotas console"},
    {"Could not connect", "check the network, the region and AWS_ENDPOINT_URL"},
});

std::string cause_of(const ToolFailed& failure) {
  const std::string& text = failure.error_output;
  size_t start = text.rfind(code_mark);
  // Its usage may follow its complaint.
  for (const std::string_view mark : {"aws: [ERROR]: ", "aws: error: "}) {
    if (start == std::string::npos && contains(text, mark)) start = text.rfind(mark) + mark.size();
  }
  if (start == std::string::npos) return failure.what();
  return "AWS: " + last_line(text.substr(start, text.find('\n', start) - start));
}

std::string fix_of(const ToolFailed& failure) {
  for (const auto& [symptom, fix] : advice) {
    if (contains(failure.error_output, symptom)) return fix;
  }
  return {};
}

}  // namespace

AwsError::AwsError(const ToolFailed& failure) : Error(cause_of(failure), fix_of(failure)) {
  const size_t start = failure.error_output.rfind(code_mark);
  if (start == std::string::npos) return;
  code_ = split(failure.error_output.substr(start + code_mark.size()), ')').front();
}

Tool find_aws(const Variables& settings) {
  Tool aws = require_tool("aws", "install the AWS CLI, version 2");
  for (const auto& [name, value] : settings) {
    if (!name.starts_with("AWS_")) continue;
    aws.variables[name] = value;
    if (value.empty()) aws.variables.erase(name);
  }
  aws.variables["AWS_PAGER"] = "";
  aws.variables["AWS_CLI_AUTO_PROMPT"] = "off";
  aws.variables["AWS_CLI_ERROR_FORMAT"] = "legacy";
  return aws;
}

Variables in_region(Variables settings, const std::string& region) {
  if (!region.empty()) settings["AWS_REGION"] = settings["AWS_DEFAULT_REGION"] = region;
  return settings;
}

Variables with_profile(Variables settings, const std::string& profile) {
  // The CLI prefers keys in its variables to a profile there.
  if (!profile.empty()) settings.insert({{"AWS_PROFILE", profile}, {"AWS_ACCESS_KEY_ID", ""}});
  return settings;
}

Task<std::string> run_aws(Tool aws, Strings arguments, Duration limit) {
  try {
    co_return co_await run_tool(std::move(aws), std::move(arguments), limit);
  } catch (const ToolFailed& failure) {
    throw AwsError(failure);
  }
}

}  // namespace clusterctl

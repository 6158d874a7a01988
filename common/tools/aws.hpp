// The user's own aws CLI, so that profiles, SSO, retries and paging are AWS's.
#pragma once

#include "common/tools/tool.hpp"

namespace clusterctl {

class AwsError : public Error {
public:
  // Reads what the CLI printed.
  explicit AwsError(const ToolFailed& failure);
  // Such as "AccessDenied". Empty unless AWS itself answered.
  const std::string& code() const { return code_; }

private:
  std::string code_;
};

// With those of `settings` that are named AWS_*. Throws Error.
Tool find_aws(const Variables& settings = {});

Variables in_region(Variables settings, const std::string& region);
Variables with_profile(Variables settings, const std::string& profile);
// Throws AwsError, or Error past the limit.
Task<std::string> run_aws(Tool aws, Strings arguments, Duration limit);

}  // namespace clusterctl

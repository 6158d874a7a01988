// EC2's calls, through the user's aws CLI.
#pragma once

#include "common/tools/aws.hpp"
#include "common/wire/reflect.hpp"

namespace clusterctl {

inline constexpr const char* fleet_tag = "clusterctl:fleet";
inline constexpr const char* owner_tag = "clusterctl:owner";
inline constexpr const char* launch_tag = "clusterctl:launch";
inline constexpr const char* login_tag = "clusterctl:login";
inline constexpr const char* ends_tag = "clusterctl:ends";
// The format of the tags that hold an instance's terms.
inline constexpr const char* terms_tag = "clusterctl:terms";

// How long a call is tried again, beyond the CLI's own tries.
enum class RetryPolicy {
  throttling,
  fresh_ids,  // Also while EC2 does not yet know what it has just made, or still holds what is
              // gone.
};

class Ec2 {
public:
  explicit Ec2(Variables settings) : settings_(std::move(settings)) {}

  // All pages in one. Throws AwsError.
  Task<Json> call(std::string operation, Json input,
                  RetryPolicy wait_limit = RetryPolicy::throttling,
                  std::string service = "ec2") const;
  // The list of that name in the answer.
  Task<Json> list(std::string operation, const char* name, Json input) const;

private:
  Variables settings_;
};

// {"Filters": [...]}, from the one value of each name.
Json filters(const Variables& values);
// For TagSpecifications.
Json tagging(const Strings& resource_types, const Variables& tags);
// Empty when the object has no such tag, or no such text.
std::string tag_of(const Json& resource, std::string_view key);
std::string text_at(const Json& object, const char* pointer);

}  // namespace clusterctl

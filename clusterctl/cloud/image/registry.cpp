#include "clusterctl/cloud/image/registry.hpp"

#include "common/tools/aws.hpp"

namespace clusterctl {

std::string ecr_region(std::string_view registry) {
  const Strings labels = split(split(registry, ':').front(), '.');
  const auto domain_from = [&](size_t first) {
    return labels.size() > first
               ? join({labels.begin() + static_cast<int>(first), labels.end()}, ".")
               : "";
  };
  // ACCOUNT.dkr-ecr.REGION.on.aws also has an IPv6 address.
  if (contains(Strings{"on.aws", "on.amazonwebservices.com.cn"}, domain_from(3))) {
    return labels[1].starts_with("dkr-ecr") ? labels[2] : "";
  }
  const bool is_ecr = contains(Strings{"amazonaws.com", "amazonaws.com.cn"}, domain_from(4)) &&
                      labels[1] == "dkr" && labels[2].starts_with("ecr");
  return is_ecr ? labels[3] : "";
}

Task<std::optional<RegistryLogin>> ecr_login(std::string image, Variables aws_settings) {
  const std::string registry = registry_of(image);
  if (ecr_region(registry).empty()) co_return std::nullopt;
  const Strings arguments = {"ecr", "get-login-password", "--region=" + ecr_region(registry)};
  const std::string password = co_await run_aws(find_aws(aws_settings), arguments, engine_limit);
  co_return RegistryLogin{registry, "AWS", std::string(trim(password))};
}

Task<std::string> ensure_repository(std::string registry, std::string name,
                                    Variables aws_settings) {
  const Tool aws = find_aws(aws_settings);
  Strings look = {"ecr", "describe-repositories", "--repository-names=" + name, "--output=text",
                  "--query=repositories[0].repositoryUri"};
  Strings make = {"ecr", "create-repository", "--repository-name=" + name, "--output=text",
                  "--query=repository.repositoryUri"};
  if (!registry.empty()) {
    for (Strings* call : {&look, &make}) {
      call->push_back("--region=" + ecr_region(registry));
      call->push_back("--registry-id=" + split(registry, '.').front());
    }
  }
  std::string address;
  try {
    address = co_await run_aws(aws, look, engine_limit);
  } catch (const AwsError& error) {
    if (error.code() != "RepositoryNotFoundException") throw;
  }
  if (address.empty()) address = co_await run_aws(aws, make, engine_limit);
  co_return std::string(trim(address));
}

}  // namespace clusterctl

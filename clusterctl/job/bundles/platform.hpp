// What hosts can run.
#pragma once

#include "clusterctl/health/rules/report.hpp"
#include "common/model/bundle_requests.hpp"

namespace clusterctl {

inline constexpr const char* cuda_check = "job.cuda_version";

// The most that all of these hosts with the first one's processor can run.
Platform platform_of(const Reports& hosts, bool on_gpus);

// Such as "x86_64, glibc 2.36, CUDA 12".
std::string describe(const Platform& platform);

// Why that host cannot run the bundle, if it cannot.
std::optional<Finding> why_unfit(const Bundle& bundle, const HostReport& host, bool on_gpus);

// Of the CUDA runtime among them, and 0 without one.
int cuda_major_of(const std::vector<Package>& packages);

}  // namespace clusterctl

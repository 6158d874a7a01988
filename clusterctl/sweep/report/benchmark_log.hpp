// The logs of TensorFlow's official models, which SageMaker benchmarks leave in model.tar.gz.
#pragma once

#include "clusterctl/sweep/report/run.hpp"

namespace clusterctl {

inline constexpr std::string_view run_log_name = "benchmark_run.log";
inline constexpr std::string_view metric_log_name = "metric.log";

// Throws Error. Lines of `metric_log` that make no sense are skipped.
Run read_benchmark_logs(std::string_view run_log, std::string_view metric_log);

}  // namespace clusterctl

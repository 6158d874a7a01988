#include "clusterctl/remote/trace/trace.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "common/text/printable.hpp"

namespace clusterctl {
namespace {
std::shared_ptr<spdlog::logger> logger;
}

void enable_trace() {
  logger = spdlog::stderr_logger_st("clusterctl");
  logger->set_pattern("%T.%e %v");
}

void trace(std::string_view host, std::string_view message) {
  if (logger) logger->info("{}: {}", host, printable(message));
}

}  // namespace clusterctl

#include "trainer/loop/environment.hpp"

#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "common/model/trainer_options.hpp"
#include "trainer/collective/failure.hpp"

namespace clusterctl::trainer {
namespace {

std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<int> count_in(const char* name, int least) {
  const auto text = variable(name);
  if (!text) return std::nullopt;
  // OpenMP allows a list, whose first number is for the outermost level.
  const auto count = parse_trainer_number<int>(text->substr(0, text->find(',')));
  if (!count || *count < least) {
    throw Failure(std::string(name) + " is '" + *text + "'",
                  "unset it, or set it to a whole number from " + std::to_string(least),
                  Blame::usage);
  }
  return count;
}

int usable_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return static_cast<int>(std::thread::hardware_concurrency());
}

}  // namespace

int local_rank() {
  if (const auto rank = count_in("LOCAL_RANK", 0)) return *rank;
  return count_in("OMPI_COMM_WORLD_LOCAL_RANK", 0).value_or(0);
}

int threads_per_rank() {
  if (const auto threads = count_in("OMP_NUM_THREADS", 1)) return *threads;
  return std::max(1, usable_cores() / count_in("OMPI_COMM_WORLD_LOCAL_SIZE", 1).value_or(1));
}

std::optional<std::string> default_metrics_file() {
  return variable("CLUSTERCTL_METRICS_FILE");
}

}  // namespace clusterctl::trainer

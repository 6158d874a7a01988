#include "trainer/loop/environment.hpp"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <thread>

#include "common/model/trainer_options.hpp"
#include "trainer/collective/failure.hpp"

namespace clusterctl::trainer {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

// The number after the word `label` in a file, or with no label its first word.
std::optional<double> number_in(const std::string& path, const std::string& label = {}) {
  std::ifstream file(path);
  for (std::string word; word != label && file >> word;) continue;
  double number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

// The page cache counts as used, but the kernel gives it up.
double room_in_cgroup(const std::string& folder, const char* limit, const char* used) {
  return number_in(folder + limit).value_or(unlimited) -
         number_in(folder + "memory.stat", used).value_or(0);
}

std::optional<int> count_in(const char* name, int least) {
  const auto text = variable(name);
  if (!text) return std::nullopt;
  // OpenMP allows a list, whose first number is for the outermost level.
  const auto count = parse_trainer_number<int>(text->substr(0, text->find(',')));
  if (!count || *count < least) {
    throw Failure(std::string(name) + " is '" + *text + "'",
                  "unset it, or set it to a whole number from " + std::to_string(least),
                  FailureClass::usage);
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

double free_memory_bytes(int ranks_on_host) {
  const double shared =
      std::min({number_in("/proc/meminfo", "MemAvailable:").value_or(0) * 1024,
                room_in_cgroup("/sys/fs/cgroup/", "memory.max", "anon"),
                room_in_cgroup("/sys/fs/cgroup/memory/", "memory.limit_in_bytes", "total_rss")});
  rlimit address_space{};
  getrlimit(RLIMIT_AS, &address_space);
  const double mapped = number_in("/proc/self/status", "VmSize:").value_or(0) * 1024;
  return std::min(shared / ranks_on_host, static_cast<double>(address_space.rlim_cur) - mapped);
}

std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace clusterctl::trainer

#include "agent/exec/steps/package_lock.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "agent/facts/machine.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

constexpr int64_t usual_wait_s = 600;

constexpr std::array locked_files = {
    "/var/lib/dpkg/lock-frontend",  "/var/lib/dpkg/lock",     "/var/lib/apt/lists/lock",
    "/var/cache/apt/archives/lock", "/var/lib/rpm/.rpm.lock", "/usr/lib/sysimage/rpm/.rpm.lock"};
// dnf writes its process id in these.
constexpr std::array pid_files = {"/var/lib/dnf/rpmdb_lock.pid", "/var/cache/dnf/metadata_lock.pid",
                                  "/var/cache/dnf/download_lock.pid"};

// Its name only: its arguments may hold a secret.
std::optional<std::string> describe_process(int64_t pid) {
  struct stat folder{};
  if (pid <= 0 || ::stat(format_text("/proc/{}", pid).c_str(), &folder) != 0) return std::nullopt;
  return format_text("{} (process {} of {})", read_value(format_text("/proc/{}/comm", pid)), pid,
                     user_name(folder.st_uid));
}

// Such as "unattended-upgr (process 812 of root) holds /var/lib/dpkg/lock-frontend".
std::optional<std::string> find_holder() {
  for (const char* path : locked_files) {
    const Fd file(::open(path, O_RDONLY | O_CLOEXEC));
    struct flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET};
    if (!file || ::fcntl(file.get(), F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) continue;
    return format_text("{} holds {}", describe_process(lock.l_pid).value_or("another program"),
                       path);
  }
  for (const char* path : pid_files) {
    if (const auto holder = describe_process(parse_integer(read_value(path)).value_or(0))) {
      return format_text("{} holds {}", *holder, path);
    }
  }
  return std::nullopt;
}

}  // namespace

Task<> await_package_locks(const Step& step) {
  const std::chrono::seconds wait(parse_integer(step.text("wait")).value_or(usual_wait_s));
  const Deadline deadline = after(std::min<Duration>(wait, step.time_left()));
  std::string told;
  while (const auto holder = find_holder()) {
    if (Clock::now() >= deadline) {
      throw Error("gave up waiting: " + *holder,
                  "let it finish, since killing it can break packages; or raise the step's wait");
    }
    if (std::exchange(told, *holder) != *holder) step.note("waiting: " + *holder);
    co_await sleep_for(250ms);
  }
}

}  // namespace clusterctl

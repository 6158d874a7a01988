#include "agent/ranks/warden.hpp"

#include <unistd.h>

#include <csignal>

#include "agent/ranks/descendants.hpp"
#include "common/async/channel.hpp"
#include "common/async/child.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

// LLVM's and Intel's OpenMP leave one behind whenever a process does not return from main.
void remove_openmp_leftovers() {
  for (const auto& path : glob_paths(compose("/dev/shm/__KMP_REGISTERED_LIB_*_{}", ::getuid()))) {
    const Strings parts = split(path, '_');
    if (!is_folder("/proc/" + parts[parts.size() - 2])) ::unlink(path.c_str());
  }
}

Task<> run_keeper(Fd& starter, const std::string& job_id) {
  // Not in $TMPDIR, which may be shared between hosts, or too long for the path of a socket.
  const TemporaryFolder files({"/tmp", "/var/tmp", "/dev/shm"});
  const TemporaryFolder shared_memory({"/dev/shm", "/tmp", "/var/tmp"});
  Child keeper(
      {.arguments = {own_program_path(), "keeper", job_id, files.path(), shared_memory.path()},
       .input = starter.get(),
       .outlives_us = true});
  starter = Fd();
  co_await keeper.wait();
  co_await outlive_descendants(SIGKILL, 30s);
  remove_openmp_leftovers();
}

}  // namespace

Task<> ward_keeper(Fd starter, std::string job_id) {
  adopt_orphans();
  // At a shutdown the keeper gets these too, and must end first.
  const SignalHandler ignored({SIGTERM, SIGINT, SIGHUP}, [] {});
  Refusal refusal;
  try {
    co_await run_keeper(starter, job_id);
    co_return;
  } catch (const Error& error) {
    refusal = {error.what(), error.fix()};
  }
  Channel channel(std::move(starter));
  co_await within(10s, channel.expect_frame());
  channel.send(refusal);
  co_await channel.flush();
}

}  // namespace clusterctl

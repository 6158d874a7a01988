#include "agent/ranks/warden.hpp"

#include <csignal>

#include "agent/ranks/descendants.hpp"
#include "common/async/channel.hpp"
#include "common/async/child.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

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

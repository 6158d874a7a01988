#include "trainer/collective/pulse.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <tuple>

#include "common/model/pulse.hpp"

namespace clusterctl::trainer {
namespace {

Pulse pulse;

int open_progress_file() {
  const char* path = std::getenv(progress_variable);
  return path == nullptr ? -1 : ::open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
}

// Before main, since MPI_Init changes the environment on another thread while we wait for it.
const int file = open_progress_file();

void publish() {
  if (file >= 0) std::ignore = ::pwrite(file, &pulse, sizeof pulse, 0);
}

}  // namespace

void note_step(double own_seconds) {
  ++pulse.steps;
  pulse.own_seconds += own_seconds;
  publish();
}

WaitingForPeers::WaitingForPeers() {
  ++pulse.waits_for_peers;
  publish();
}

WaitingForPeers::~WaitingForPeers() {
  --pulse.waits_for_peers;
  publish();
}

}  // namespace clusterctl::trainer

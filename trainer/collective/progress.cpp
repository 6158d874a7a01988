#include "trainer/collective/progress.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <tuple>

namespace clusterctl::trainer {
namespace {

ProgressRecord record;
std::atomic<TrainerCollective> last_collective;
std::atomic<std::int64_t> collectives;

int open_progress_file() {
  const char* path = std::getenv(progress_variable);
  return path == nullptr ? -1 : ::open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
}

// Before main, since MPI_Init changes the environment on another thread while we wait for it.
const int file = open_progress_file();

void publish() {
  record.collective = last_collective;
  record.collectives = collectives;
  if (file >= 0) std::ignore = ::pwrite(file, &record, sizeof record, 0);
}

}  // namespace

void note_step(double own_seconds) {
  ++record.steps;
  record.own_seconds += own_seconds;
  publish();
}

void note_phase(TrainerPhase phase) {
  record.phase = phase;
  publish();
}

void note_collective(TrainerCollective collective) {
  last_collective = collective;
  ++collectives;
}

WaitingForPeers::WaitingForPeers() {
  ++record.waits_for_peers;
  publish();
}

WaitingForPeers::~WaitingForPeers() {
  --record.waits_for_peers;
  publish();
}

}  // namespace clusterctl::trainer

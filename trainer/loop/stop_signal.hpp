// SIGTERM asks a rank to stop. The ranks agree on a step, save a checkpoint there, and then end.
#pragma once

namespace clusterctl::trainer {

// Until this is called, SIGTERM kills at once.
void listen_for_stop();
bool stop_was_asked();

// The ranks that were signalled die of their signal, so that they, not the others, get the blame.
[[noreturn]] void exit_as_stopped();

}  // namespace clusterctl::trainer

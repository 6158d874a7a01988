#include "agent/job/shim/watched_process.hpp"

#include <csignal>

#include "agent/job/diagnostics/processes.hpp"

namespace clusterctl {
namespace {

constexpr int stall_timeouts = 20;

Task<> read_frames(MessageStream& link, const std::function<void(Frame)>& on_frame,
                   Deadline& last_heard) {
  while (true) {
    std::optional<Frame> frame = co_await link.receive();
    if (!frame) co_return;
    last_heard = Clock::now();
    if (frame->kind != keepalive_kind) on_frame(std::move(*frame));
  }
}

Task<> await_silence(pid_t pid, Duration host_timeout, const Deadline& last_heard,
                     ProcessEnd& end) {
  // Counted in turns, so that time in which this process was frozen too does not count.
  constexpr Duration turn = 500ms;
  Duration silence{};
  for (Deadline seen = last_heard; end == ProcessEnd::exited;) {
    co_await sleep_for(turn);
    silence = std::exchange(seen, last_heard) == last_heard ? silence + turn : turn;
    if (silence < host_timeout) continue;
    const char state = read_process(pid).state;
    if (state == 'T' || state == 't') end = ProcessEnd::frozen;
    if (silence >= stall_timeouts * host_timeout) end = ProcessEnd::stalled;
  }
  ::kill(pid, SIGKILL);
}

}  // namespace

Task<ProcessEnd> watch_process(MessageStream& link, pid_t pid, Duration host_timeout,
                               std::function<void(Frame)> on_frame) {
  Deadline last_heard = Clock::now();
  ProcessEnd end = ProcessEnd::exited;
  co_await race(read_frames(link, on_frame, last_heard),
                await_silence(pid, host_timeout, last_heard, end));
  co_return end;
}

std::string describe_end(ProcessEnd end, Duration host_timeout) {
  if (end == ProcessEnd::exited) return "was killed, or the host went down";
  if (end == ProcessEnd::frozen)
    return format_text("was frozen for {} s", in_seconds(host_timeout));
  return format_text("was stuck for {} s, probably on a disk that does not answer",
                     in_seconds(stall_timeouts * host_timeout));
}

}  // namespace clusterctl

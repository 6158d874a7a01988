#include "clusterctl/ops/run/run.hpp"

#include "common/os/spawn.hpp"

namespace clusterctl {
namespace {

// The agent gives 2 s after SIGTERM.
constexpr Duration time_to_end = 5s;
constexpr int input_pieces_ahead = 4;

}  // namespace

ParallelRun::ParallelRun(Fleet& fleet, RunSpec spec)
    : fleet_(fleet), spec_(std::move(spec)), hosts_(fleet.size()), turns_(spec_.fanout) {
  if (spec_.command.takes_input) input_.emplace();
  for (size_t i = 0; i < fleet.size(); ++i) hosts_[i].outcome.host = fleet.host(i).label;
  for (size_t i = 0; i < fleet.size(); ++i) tasks_.spawn(take_turn(i));
}

Task<> ParallelRun::finish() {
  co_await tasks_.join();
}

Task<> ParallelRun::interrupt() {
  is_interrupted_ = true;
  for (const auto& [host, session] : running_) session->send(pack(EndCommand{}));
  const Deadline deadline = after(time_to_end);
  while (!running_.empty() && Clock::now() < deadline) co_await ended_.wait(deadline);
}

Task<> ParallelRun::take_turn(size_t host) {
  const auto turn = co_await turns_.acquire();
  if (is_interrupted_) co_return;
  co_await record(hosts_[host].outcome, run_on(host));
  running_.erase(host);
  ended_.notify();
  spec_.on_end(host);
}

Task<> ParallelRun::run_on(size_t host) {
  Outcome& outcome = hosts_[host].outcome;
  outcome.ending = Ending::not_started;
  auto opened = co_await fleet_.open(host);
  co_await opened->act_as(spec_.sudo);
  if (is_interrupted_) co_return;
  outcome.ending = Ending::interrupted;
  Session& session = *(running_[host] = std::move(opened));

  RunCommand command = spec_.command;
  command.variables["CLUSTERCTL_HOST"] = outcome.host;
  command.variables["CLUSTERCTL_HOST_INDEX"] = std::to_string(host);
  session.send(pack(command));
  const CommandEnded end = co_await follow(host, session);
  hosts_[host].end = end;
  const ExitStatus status{end.code, end.signal};
  if (end.timed_out) {
    outcome = {outcome.host, Ending::timed_out,
               format_text("it was stopped after {} s", in_seconds(Duration(*command.limit_ms)))};
  } else if (is_interrupted_) {
    outcome.message = "it was interrupted";
  } else if (!status.ok()) {
    throw Error("it " + status.describe());
  }
}

Task<CommandEnded> ParallelRun::follow(size_t host, Session& session) {
  int pieces_taken = 0;
  Event taken;
  TaskGroup feeder;
  if (input_) feeder.spawn(send_input(session, pieces_taken, taken));
  while (true) {
    Frame frame = co_await session.receive();
    if (frame.kind == CommandOutput::kind) {
      spec_.on_output(host, unpack<CommandOutput>(std::move(frame)));
    } else if (frame.kind == InputTaken::kind) {
      ++pieces_taken;
      taken.notify();
    } else {
      co_await feeder.join(Clock::now());
      auto end = unpack<CommandEnded>(frame);
      end.timed_out = end.timed_out && spec_.command.limit_ms;
      co_return end;
    }
  }
}

Task<> ParallelRun::send_input(Session& session, const int& pieces_taken, Event& taken) {
  int64_t offset = 0;
  try {
    for (int sent = 0;; ++sent) {
      while (sent - pieces_taken >= input_pieces_ahead) co_await taken.wait();
      CommandInput piece;
      piece.attachment = co_await input_->read(offset);
      session.send(pack(piece));
      if (piece.attachment.empty()) co_return;
      offset += std::ssize(piece.attachment);
    }
  } catch (const Error&) {
    session.send(pack(EndCommand{}));  // It must not take half its input for the whole.
    throw;
  }
}

}  // namespace clusterctl

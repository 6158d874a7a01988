#include "common/async/child.hpp"

#include <sys/wait.h>

#include <csignal>
#include <map>

namespace clusterctl {
namespace {

// How long a pipe may stay open after its program ended. Something that the program left in the
// background can hold it for ever.
constexpr Duration pipe_wait_limit = 250ms;

std::map<pid_t, Child*>& living_children() {
  static std::map<pid_t, Child*> children;
  return children;
}

Task<> read_output(Fd pipe, std::string& output) {
  constexpr size_t max_bytes = size_t{16} << 20U;
  FdStream stream(std::move(pipe));
  while (output.size() < max_bytes) {
    const std::string bytes = co_await stream.read();
    if (bytes.empty()) break;
    output += bytes;
  }
}

}  // namespace

Child::Child(const Command& command)
    : own_session_(command.own_session), outlives_us_(command.outlives_us) {
  static const SignalHandler reaper({SIGCHLD}, reap_all);
  pid_ = spawn(command);
  living_children()[pid_] = this;
}

Child::~Child() {
  if (status_) return;
  living_children().erase(pid_);
  if (!outlives_us_) ::kill(own_session_ ? -pid_ : pid_, SIGKILL);
}

void Child::reap_all() {
  int status = 0;
  for (pid_t pid = ::waitpid(-1, &status, WNOHANG); pid > 0;
       pid = ::waitpid(-1, &status, WNOHANG)) {
    if (const auto entry = living_children().extract(pid)) {
      entry.mapped()->status_ = ExitStatus::from_wait(status);
      entry.mapped()->ended_.notify();
    }
  }
}

Task<ExitStatus> Child::wait() {
  while (!status_) co_await ended_.wait();
  co_return *status_;
}

ChildStream::ChildStream(Command command) {
  FdPair io = make_socket_pair();
  FdPair errors = make_pipe();
  command.input = command.output = io.theirs.get();
  command.errors = errors.theirs.get();
  child_.emplace(command);
  io_.emplace(std::move(io.ours));
  collector_.spawn(read_error_tail(std::move(errors.ours), error_output_));
}

Task<std::string> ChildStream::read() {
  std::string bytes = co_await io_->read();
  if (bytes.empty()) co_await collector_.join(after(pipe_wait_limit));
  co_return bytes;
}

Task<Captured> capture(Command command, Duration limit) {
  FdPair output = make_pipe();
  FdPair errors = make_pipe();
  command.output = output.theirs.get();
  command.errors = errors.theirs.get();
  Child child(command);
  output.theirs = Fd();
  errors.theirs = Fd();

  Captured captured;
  TaskGroup readers;
  readers.spawn(read_output(std::move(output.ours), captured.output));
  readers.spawn(read_error_tail(std::move(errors.ours), captured.error_output));
  captured.status = co_await within(limit, child.wait());
  co_await readers.join(after(pipe_wait_limit));
  co_return captured;
}

}  // namespace clusterctl

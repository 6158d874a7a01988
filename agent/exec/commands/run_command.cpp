#include "agent/exec/commands/run_command.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <csignal>
#include <deque>

#include "agent/environment/activate.hpp"
#include "agent/exec/commands/rank_shell.hpp"
#include "agent/exec/commands/script.hpp"
#include "agent/job/runner/descendants.hpp"
#include "common/async/child.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

constexpr Duration activation_limit = 120s;
constexpr Duration grace = 2s;
// Something in the background may hold the output open for ever.
constexpr Duration pipe_wait_limit = 250ms;
// More than a pipe holds, so all that an ended command wrote is taken without waiting.
constexpr size_t last_output_bytes = size_t{4} << 20U;

class Execution {
public:
  Execution(Command command, const RunCommand& request, RpcStream& controller)
      : controller_(controller) {
    adopt_orphans();
    if (request.terminal) {
      start_on_terminal(std::move(command), *request.terminal);
    } else {
      start_on_pipes(std::move(command), request.takes_input);
    }
  }
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;

  // The controller has hung up. More than once, for those that fork meanwhile.
  ~Execution() {
    for (int round = 0; round < 3 && !has_ended_; ++round) signal_descendants(SIGKILL);
  }

  Task<CommandEnded> finish(std::optional<int64_t> limit_ms) {
    std::optional<ExitStatus> status;
    TaskGroup waiter;
    waiter.spawn(race(store_result(child_->wait(), status), listen()));
    const bool in_time =
        co_await waiter.join(limit_ms ? after(Duration(*limit_ms)) : Deadline::max());
    if (!status) {
      signal_descendants(SIGTERM);
      const bool all_ended = co_await outlive_descendants(0, grace);
      if (!all_ended) co_await outlive_descendants(SIGKILL, grace);
      // One that waits in a driver outlasts even that.
      TaskGroup last_look;
      last_look.spawn(store_result(child_->wait(), status));
      co_await last_look.join(after(pipe_wait_limit));
    }
    has_ended_ = true;
    changed_.notify();
    const bool is_read = co_await readers_->join(after(pipe_wait_limit));
    if (!is_read) leave_readers();
    const ExitStatus end = status.value_or(ExitStatus{.signal = SIGKILL});
    co_return CommandEnded{end.code, end.signal, !in_time};
  }

private:
  // What stays in the background would die of SIGPIPE at its next line. These end when it does.
  void leave_readers() {
    readers_.reset();
    for (const Fd& pipe : outputs_) {
      ::fcntl(pipe.get(), F_SETFL, 0);
      const Child reader(
          {.arguments = {"/bin/cat"}, .folder = "/", .input = pipe.get(), .outlives_us = true});
    }
  }

  void start_on_pipes(Command command, bool takes_input) {
    FdPair output = make_pipe();
    FdPair errors = make_pipe();
    FdPair input = make_pipe();
    command.output = output.theirs.get();
    command.errors = errors.theirs.get();
    if (takes_input) command.input = input.ours.get();
    child_.emplace(command);
    for (const Fd* pipe : {&output.ours, &errors.ours})
      outputs_.push_back(private_copy_of(pipe->get()));
    readers_->spawn(forward(std::move(output.ours), false));
    readers_->spawn(forward(std::move(errors.ours), true));
    if (takes_input) helpers_.spawn(feed(std::move(input.theirs)));
  }

  void start_on_terminal(Command command, const TerminalSize& size) {
    constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    terminal_ = Fd(::posix_openpt(flags));
    if (!terminal_ || ::unlockpt(terminal_.get()) != 0) throw_errno("cannot open a terminal");
    const Fd inner(::open(::ptsname(terminal_.get()), flags));
    if (!inner) throw_errno("cannot open a terminal");
    resize(size);
    command.input = command.output = command.errors = inner.get();
    command.takes_terminal = true;
    child_.emplace(command);
    readers_->spawn(forward(private_copy_of(terminal_.get()), false));
    helpers_.spawn(feed(private_copy_of(terminal_.get())));
  }

  void resize(const TerminalSize& size) const {
    const winsize window{static_cast<uint16_t>(size.rows), static_cast<uint16_t>(size.columns)};
    ::ioctl(terminal_.get(), TIOCSWINSZ, &window);
  }

  Task<> await_end() {
    while (!has_ended_) co_await changed_.wait();
  }

  Task<> forward(Fd pipe, bool is_error) {
    FdStream stream(std::move(pipe));
    for (size_t since_end = 0; since_end < last_output_bytes;) {
      CommandOutput output{.is_error = is_error};
      output.attachment = co_await stream.read();
      if (output.attachment.empty()) co_return;
      if (has_ended_) since_end += output.attachment.size();
      controller_.send(pack(std::move(output)));
      co_await race(controller_.flush(), await_end());
    }
  }

  // Until the controller asks for the end.
  Task<> listen() {
    while (true) {
      try {
        Frame frame = co_await controller_.receive();
        if (frame.kind == EndCommand::kind) co_return;
        if (frame.kind == TerminalSize::kind) {
          resize(unpack<TerminalSize>(frame));
          continue;
        }
        input_.push_back(std::move(frame.attachment));
        changed_.notify();
      } catch (const Timeout&) {
        continue;  // It may be held up by a pager. The agent has a limit of its own.
      }
    }
  }

  Task<> feed(Fd pipe) {
    FdStream stream(std::move(pipe));
    while (true) {
      while (input_.empty()) co_await changed_.wait();
      std::string bytes = std::move(input_.front());
      input_.pop_front();
      if (bytes.empty()) co_return;
      co_await stream.write(std::move(bytes));
      controller_.send(pack(InputTaken{}));
    }
  }

  RpcStream& controller_;
  Fd terminal_;
  std::vector<Fd> outputs_;
  std::optional<Child> child_;
  bool has_ended_ = false;
  std::deque<std::string> input_;
  Event changed_;
  std::optional<TaskGroup> readers_{std::in_place};
  TaskGroup helpers_;
};

}  // namespace

Task<CommandEnded> run_command(RunCommand request, RpcStream& controller) {
  if (request.rank) {
    Execution shell(co_await rank_shell_command(request), request, controller);
    co_return co_await shell.finish(request.limit_ms);
  }
  Environment environment = co_await activate(request.environment, activation_limit);
  Variables& variables = environment.variables;
  for (const auto& [name, value] : request.variables) variables[name] = value;
  // Bash takes this as a reason to read ~/.bashrc, as under ssh. That would undo the environment.
  if (!request.environment.empty()) variables.erase("SSH_CLIENT");

  Command command{.variables = variables};
  std::optional<Script> script;
  if (request.script) {
    command.arguments = script.emplace(*request.script).command();
    command.arguments.insert(command.arguments.end(), request.arguments.begin(),
                             request.arguments.end());
  } else {
    const std::string shell = variable("SHELL");
    command.arguments = {is_executable(shell) ? shell : "/bin/sh", "-c", request.line};
  }
  Execution execution(std::move(command), request, controller);
  co_return co_await execution.finish(request.limit_ms);
}

}  // namespace clusterctl

#include "agent/rpc/root_agent.hpp"

#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

constexpr std::string_view prompt = "[clusterctl password]";
constexpr Duration sudo_limit = 30s;

// The login user can change their own agent at any time, so root checks and runs a copy of its own.
constexpr const char* run_checked_copy = R"sh(
for parent in /run /var/lib /var/tmp /tmp; do
  folder=$(mktemp -d "$parent/clusterctl-root.XXXXXX" 2>/dev/null) || continue
  trap 'rm -rf "$folder"' EXIT
  trap 'exit 1' HUP INT TERM
  agent=$folder/clusterctl-agent
  if cat "$1" >"$agent" && chmod 700 "$agent" && [ -x "$agent" ]; then
    sum=$(sha256sum <"$agent") || exit 1
    case " $2 " in *" ${sum%% *} "*) "$agent" serve; exit ;; esac
    echo "clusterctl: its agent is not the one that was sent" >&2
    exit 1
  fi
  rm -rf "$folder"
done
echo "clusterctl: root has no room to run its copy of the agent" >&2
exit 1
)sh";

Error refusal(std::string complaints, int prompts, bool has_password) {
  if (const std::string ours = "clusterctl: "; contains(last_line(complaints), ours)) {
    const std::string line = last_line(complaints);
    return Error(line.substr(line.rfind(ours) + ours.size()),
                 "remove ~/.clusterctl/clusterctl-agent-* there, and see that /run has room");
  }
  if (prompts > 1) return Error("sudo did not accept the password", "give the correct password");
  if (!has_password && contains(complaints, "password is required")) {
    return Error("sudo wants a password", "add --ask-sudo-password, or --sudo-password-file FILE");
  }
  if (contains(complaints, "must have a tty")) {
    return Error("sudo wants a terminal", "take requiretty out of /etc/sudoers");
  }
  if (const size_t at = complaints.find(prompt); at != std::string::npos) {
    complaints.erase(0, at + prompt.size());
  }
  return Error("sudo refused: " + last_line(split(trim(complaints), '\n').front()),
               format_text("have an administrator let {} run any command", own_user_name()));
}

// Root cannot read a home that NFS exports with root_squash.
Fd copy_of_ourselves_in_memory() {
  Fd copy(::memfd_create("clusterctl-agent", MFD_CLOEXEC));
  write_all(copy.get(), read_file("/proc/self/exe").value_or(""));
  return copy;
}

Task<> await_greeting(Stream& stream, bool& has_greeted) {
  for (std::string heard; !has_greeted; has_greeted = heard.ends_with(agent_greeting)) {
    const std::string bytes = co_await stream.read();
    if (bytes.empty()) co_return;
    keep_error_tail(heard, bytes);
  }
}

}  // namespace

Task<std::unique_ptr<RootAgent>> RootAgent::start(MessageStream& controller, BecomeRoot request) {
  auto agent = std::make_unique<RootAgent>();
  co_await agent->run_sudo(request);
  if (!agent->channel_) {
    throw refusal(agent->complaints_, agent->prompts_, request.password.has_value());
  }
  agent->tasks_.spawn(agent->relay(controller));
  co_return agent;
}

Task<> RootAgent::run_sudo(const BecomeRoot& request) {
  const std::optional<std::string>& password = request.password;
  const Fd copy = copy_of_ourselves_in_memory();
  const std::string sudo = find_program("sudo", variable("PATH") + ":/usr/bin:/bin");
  if (sudo.empty()) throw Error("it has no sudo", "install sudo there, or log in with -l root");
  FdPair io = make_socket_pair();
  FdPair errors = make_pipe();
  Variables variables = all_variables();
  variables["LC_ALL"] = "C";  // Its complaints are read below.
  // It outlives us only to end what it started, when it finds its input closed.
  sudo_.emplace(Command{
      .arguments = {sudo, password ? "-S" : "-n", "-H", "-p", std::string(prompt), "--",
                    "/usr/bin/env", "-u", "LC_ALL", "/bin/sh", "-c", run_checked_copy,
                    "clusterctl-root", format_text("/proc/{}/fd/{}", ::getpid(), copy.get()),
                    join(request.agent_hashes, " ")},
      .variables = variables,
      .input = io.theirs.get(),
      .output = io.theirs.get(),
      .errors = errors.theirs.get(),
      .outlives_us = true});
  io.theirs = Fd();
  errors.theirs = Fd();
  auto stream = std::make_unique<FdStream>(std::move(io.ours));
  TaskGroup prompter;
  prompter.spawn(answer_prompts(std::move(errors.ours), stream->fd(), password));
  bool has_greeted = false;
  try {
    co_await within(sudo_limit, await_greeting(*stream, has_greeted));
  } catch (const Timeout&) {
    throw Error(format_text("sudo gave no answer in {} s", in_seconds(sudo_limit)),
                "try sudo by hand there; it waits when the host's own name does not resolve");
  }
  if (has_greeted) {
    channel_.emplace(std::move(stream));
  } else {
    co_await prompter.join(after(1s));
  }
}

Task<> RootAgent::answer_prompts(Fd errors, int input, const std::optional<std::string>& password) {
  FdStream stream(std::move(errors));
  for (std::string unanswered;;) {
    const std::string bytes = co_await stream.read();
    if (bytes.empty()) co_return;
    keep_error_tail(complaints_, bytes);
    keep_error_tail(unanswered, bytes);
    if (!contains(unanswered, prompt)) continue;
    unanswered.clear();
    // More tries could lock the account.
    if (++prompts_ == 1 && password) {
      write_all(input, *password + "\n");
    } else {
      ::shutdown(input, SHUT_WR);
    }
  }
}

Task<> RootAgent::pass_on(Frame frame) {
  channel_->send(std::move(frame));
  return channel_->flush();
}

Task<> RootAgent::relay(MessageStream& controller) {
  while (true) {
    auto frame = co_await channel_->receive();
    if (!frame) break;
    controller.send(std::move(*frame));
    co_await controller.flush();
  }
  controller.send(RpcError{"the agent that ran as root has ended", "see what killed it"});
}

}  // namespace clusterctl

#pragma once

#include "common/async/child.hpp"
#include "common/async/message_stream.hpp"
#include "common/model/session_requests.hpp"

namespace clusterctl {

// A second agent, started through sudo. All that it says is passed on to the controller.
class RootAgent {
public:
  // The password is tried once, and goes to sudo's standard input. Throws Error.
  static Task<std::unique_ptr<RootAgent>> start(MessageStream& controller, BecomeRoot request);

  Task<> pass_on(Frame frame);

private:
  Task<> run_sudo(const BecomeRoot& request);
  Task<> answer_prompts(Fd errors, int input, const std::optional<std::string>& password);
  Task<> relay(MessageStream& controller);

  std::optional<Child> sudo_;
  std::optional<MessageStream> channel_;
  std::string complaints_;
  int prompts_ = 0;
  TaskGroup tasks_;
};

}  // namespace clusterctl

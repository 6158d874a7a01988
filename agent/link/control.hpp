#pragma once

#include <functional>

#include "common/async/message_stream.hpp"

namespace clusterctl {

// Where a supervisor or a runner takes requests from this host's other processes, and shows that it
// lives. The names of earlier attempts are kept, since whoever has just read a record may use one.
class Control {
public:
  explicit Control(std::function<void(const Frame&)> on_request)
      : on_request_(std::move(on_request)) {}

  // Throws Error when another process has that place in that attempt.
  void open(const std::string& run, int index);

private:
  Task<> accept(std::unique_ptr<AsyncFd> listener);
  Task<> answer(std::unique_ptr<MessageStream> caller);

  std::function<void(const Frame&)> on_request_;
  TaskGroup tasks_;
};

}  // namespace clusterctl

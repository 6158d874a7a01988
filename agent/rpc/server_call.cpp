#include "agent/rpc/server_call.hpp"

#include "common/model/session_requests.hpp"
#include "common/model/transfer_requests.hpp"

namespace clusterctl {

bool ServerCall::follows_up(std::string_view kind) {
  return kind == CommandInput::kind || kind == EndCommand::kind || kind == ManifestPage::kind ||
         kind == WantChunks::kind || kind == Chunks::kind || kind == TerminalSize::kind ||
         kind == TunnelMessage::kind;
}

void ServerCall::begin() {
  is_open_ = true;
}

void ServerCall::end() {
  is_open_ = false;
  waiting_.reset();
  changed_.notify();
}

Task<> ServerCall::deliver(Frame frame) {
  while (waiting_) co_await changed_.wait();
  if (!is_open_) co_return;
  waiting_ = std::move(frame);
  changed_.notify();
}

Task<Frame> ServerCall::receive() {
  constexpr Duration max_silence = 60s;
  return unless_silent(controller_, max_silence, take());
}

Task<Frame> ServerCall::take() {
  while (!waiting_) co_await changed_.wait();
  changed_.notify();
  co_return *std::exchange(waiting_, std::nullopt);
}

}  // namespace clusterctl

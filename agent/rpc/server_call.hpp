#pragma once

#include "common/async/rpc_stream.hpp"

namespace clusterctl {

// The controller, as the request that is being answered sees it.
class ServerCall : public RpcStream {
public:
  explicit ServerCall(MessageStream& controller) : controller_(controller) {}

  // Whether a frame of this kind goes on with a request, instead of being one.
  static bool follows_up(std::string_view kind);

  void begin();
  void end();
  // Waits until the one before it has been heard. Drops it if its request has been answered.
  Task<> deliver(Frame frame);

  void send(Frame frame) override { controller_.send(std::move(frame)); }
  Task<> flush() override { return controller_.flush(); }
  Task<Frame> receive() override;

private:
  Task<Frame> take();

  MessageStream& controller_;
  bool is_open_ = false;
  std::optional<Frame> waiting_;
  Event changed_;
};

}  // namespace clusterctl

// Long exchanges, which are bounded by silence instead of by their length.
#pragma once

#include "common/async/message_stream.hpp"

namespace clusterctl {

class RpcStream {
public:
  RpcStream() = default;
  RpcStream(const RpcStream&) = delete;
  RpcStream& operator=(const RpcStream&) = delete;
  virtual ~RpcStream() = default;

  // Never waits; `flush` does.
  virtual void send(Frame frame) = 0;
  virtual Task<> flush() = 0;
  // Throws Refused, or Error when the other end has gone or fallen silent.
  virtual Task<Frame> receive() = 0;

  template <class Message>
  Task<Message> expect() {
    co_return unpack<Message>(co_await receive());
  }

  template <class Request>
  Task<typename Request::Reply> ask(const Request& request) {
    send(pack(request));
    return expect<typename Request::Reply>();
  }
};

// Waits for the other end to hang up. Closing first, with its keepalives unread, would reset the
// connection and drop our last bytes.
Task<> await_close(RpcStream& stream);

// Runs `task`, and throws Timeout once nothing has come in on `channel` for `limit`. Time for
// which this process was itself held up, as by Ctrl-Z or a pager, does not count.
Task<Frame> unless_silent(const MessageStream& channel, Duration limit, Task<Frame> task);

// Tells the other end at each `period` that we are still here. Runs until it is cancelled.
Task<> keep_alive(MessageStream& channel, Duration period);

// A stream with a channel to itself.
class MessageRpcStream : public RpcStream {
public:
  MessageRpcStream(std::unique_ptr<MessageStream> channel, Duration max_silence, Duration period);

  void send(Frame frame) override { channel_->send(std::move(frame)); }
  Task<> flush() override { return channel_->flush(); }
  Task<Frame> receive() override;
  // Ends the stream, and not the connection.
  std::unique_ptr<MessageStream> take_channel();

private:
  std::unique_ptr<MessageStream> channel_;
  Duration max_silence_;
  std::optional<TaskGroup> keepalives_;
};

}  // namespace clusterctl

#include "common/async/rpc_stream.hpp"

#include "common/text/strings.hpp"

namespace clusterctl {

Task<> await_close(RpcStream& stream) {
  try {
    co_await stream.receive();
  } catch (const Error&) {
    co_return;
  }
}

Task<Frame> unless_silent(const MessageStream& channel, Duration limit, Task<Frame> task) {
  constexpr Duration tick = 500ms;
  std::optional<Frame> frame;
  TaskGroup listener(TaskGroup::Failure::expected);  // The join below hears of it.
  listener.spawn(store_result(std::move(task), frame));
  for (Duration silence{}; silence < limit;) {
    const uint64_t heard = channel.bytes_received();
    const bool has_come = co_await listener.join(after(tick));
    if (has_come) co_return std::move(*frame);
    silence = channel.bytes_received() == heard ? silence + tick : Duration();
  }
  throw Timeout();
}

Task<> keep_alive(MessageStream& channel, Duration period) {
  while (true) {
    co_await sleep_for(period);
    channel.send(Frame{std::string(keepalive_kind)});
  }
}

MessageRpcStream::MessageRpcStream(std::unique_ptr<MessageStream> channel, Duration max_silence,
                                   Duration period)
    : channel_(std::move(channel)), max_silence_(max_silence) {
  keepalives_.emplace().spawn(keep_alive(*channel_, period));
}

std::unique_ptr<MessageStream> MessageRpcStream::take_channel() {
  keepalives_.reset();
  return std::move(channel_);
}

Task<Frame> MessageRpcStream::receive() {
  try {
    co_return co_await unless_silent(*channel_, max_silence_, channel_->expect_frame());
  } catch (const Timeout&) {
    throw Error(format_text("it sent nothing for {} s", in_seconds(max_silence_)),
                "look for a hung mount or a cut link");
  }
}

}  // namespace clusterctl

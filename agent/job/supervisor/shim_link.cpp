#include "agent/job/supervisor/shim_link.hpp"

namespace clusterctl {

ShimLink::ShimLink(MessageStream& shim, size_t members,
                   std::function<void(const RunnerEvent&)> on_event)
    : shim_(shim), on_event_(std::move(on_event)), has_joined_(members) {}

Task<> ShimLink::run() {
  TaskGroup tasks(TaskGroup::Failure::fatal);
  tasks.spawn(send_keepalives());
  while (true) {
    const Frame frame = co_await shim_.expect_frame();
    if (frame.kind == StateShared::kind) {
      ++answered_;
      changed_.notify();
      continue;
    }
    const auto event = unpack<RunnerEvent>(frame);
    const EventType type = event.event_type;
    const bool is_loss = type == EventType::away || type == EventType::left;
    if (is_loss || type == EventType::joined) {
      has_joined_.at(event.index) = !is_loss;
    } else if (!has(event.index) && type != EventType::stop_asked) {
      continue;  // It was meant for an earlier supervisor.
    }
    on_event_(event);
  }
}

Task<> ShimLink::send_keepalives() {
  while (true) {
    co_await sleep_for(1s);
    shim_.send(Frame{std::string(keepalive_kind)});
  }
}

bool ShimLink::send(int member, const RunnerCommand& command) {
  shim_.send(ToRunner{member, Codec<RunnerCommand>::encode(command)});
  return has(member);
}

void ShimLink::send_to_all(const RunnerCommand& command) {
  shim_.send(ToRunner{every_member, Codec<RunnerCommand>::encode(command)});
}

void ShimLink::share(const ShareState& state) {
  ++shared_;
  shim_.send(state);
}

Task<> ShimLink::await_quorum() {
  for (const int64_t awaited = shared_; answered_ < awaited;) co_await changed_.wait();
}

}  // namespace clusterctl

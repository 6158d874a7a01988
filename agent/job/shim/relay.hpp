// One end of the messages between the supervisor and a runner. Within a session each arrives once,
// and in order, however often the link between their shims breaks.
#pragma once

#include <deque>

#include "agent/job/shim/peer_links.hpp"

namespace clusterctl {

class Relay {
public:
  // 0 is no session.
  explicit Relay(int64_t session = 0) : session_(session) {}

  int64_t session() const { return session_; }
  RelayHeader header() const { return {session_, received_}; }

  PeerMessage push(std::string text) {
    unconfirmed_.push_back(std::move(text));
    return message_at(unconfirmed_.size() - 1);
  }

  // For a new link.
  std::vector<PeerMessage> unconfirmed() const {
    std::vector<PeerMessage> messages;
    for (size_t i = 0; i < unconfirmed_.size(); ++i) messages.push_back(message_at(i));
    return messages;
  }

  // Whether it comes with the next message.
  bool receive(const RelayHeader& header) {
    if (header.session != session_) return false;
    for (; confirmed_ < header.received && !unconfirmed_.empty(); ++confirmed_)
      unconfirmed_.pop_front();
    if (header.sequence != received_ + 1) return false;
    ++received_;
    return true;
  }

private:
  PeerMessage message_at(size_t place) const {
    return {.relay = {session_, received_, confirmed_ + 1 + static_cast<int64_t>(place)},
            .attachment = unconfirmed_[place]};
  }

  int64_t session_;
  int64_t received_ = 0;
  int64_t confirmed_ = 0;
  std::deque<std::string> unconfirmed_;
};

}  // namespace clusterctl

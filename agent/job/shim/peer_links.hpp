// A shim's connections to the job's other members. They are made when there is something to say,
// and made again when they break.
#pragma once

#include <map>

#include "agent/job/election/messages.hpp"
#include "common/async/message_stream.hpp"
#include "common/model/job_requests.hpp"

namespace clusterctl {

// Who is calling, and where all members listen.
struct PeerHello {
  static constexpr std::string_view kind = "peer_hello";
  int member = 0;
  std::vector<int> ports;
};

// Where each end of a relay stands, and perhaps its next message.
struct RelayHeader {
  int64_t session = 0;
  int64_t received = 0;
  int64_t sequence = 0;  // 0 without a message.
};

struct PeerMessage {
  static constexpr std::string_view kind = "peer";
  std::optional<ElectionMessage> election;
  RelayHeader relay;
  std::string attachment;  // Of the election's state, or the relayed message.
};

class PeerLinks {
public:
  struct Listener {
    std::function<void(int member, PeerMessage)> on_message;
    // What was sent before may have been lost.
    std::function<void(int member)> on_new_link;
    // It hung up, and nothing listens on its port any more.
    std::function<void(int member)> on_exit;
    // Whether that is worth finding out.
    std::function<bool(int member)> is_needed;
  };

  // A link that has been silent for `idle_limit` is dropped: after an outage, a new one is quicker
  // than TCP's retransmission.
  PeerLinks(const StartRunner& start, Duration idle_limit, Listener listener);

  int port() const { return port_; }
  void set_ports(std::vector<int> ports) { ports_ = std::move(ports); }

  // Without a link, the message is dropped.
  void send(int member, const PeerMessage& message);
  // The same, but makes a link. Of the messages given meanwhile, it then sends the last.
  void call(int member, PeerMessage message);

private:
  struct Peer {
    std::vector<MessageStream*> links;  // The last is in use. Both ends may have called at once.
    std::optional<PeerMessage> waiting;
    bool is_dialing = false;
    bool has_hung_up = false;
  };

  struct Link {
    std::unique_ptr<MessageStream> stream;
    int socket = -1;  // The stream owns it.
  };

  void dial(int member);
  Task<> dial_and_serve(int member);
  Task<Link> connect(int member);
  Task<> answer(Fd socket);
  Task<> serve(int member, Link opened);

  const StartRunner& start_;
  Duration idle_limit_;
  Listener listener_;
  int port_ = 0;
  std::vector<int> ports_;
  std::map<int, Peer> peers_;
  TaskGroup tasks_{TaskGroup::Failure::fatal};
};

}  // namespace clusterctl

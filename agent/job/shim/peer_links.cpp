#include "agent/job/shim/peer_links.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <cerrno>

#include "agent/link/tls.hpp"
#include "common/async/sockets.hpp"

namespace clusterctl {
namespace {

constexpr Duration connect_limit = 1500ms;
constexpr Duration greeting_limit = 8s;
constexpr Duration redial_pause = 100ms;
// A process that is exiting may close its link before its listening socket.
constexpr int dials_after_hang_up = 3;

// A firewall may reset a connection, but only the other end closes one.
bool was_closed_by_peer(int socket) {
  tcp_info info{};
  socklen_t size = sizeof info;
  return ::getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
         info.tcpi_state == TCP_CLOSE_WAIT;
}

}  // namespace

PeerLinks::PeerLinks(const StartRunner& start, Duration idle_limit, Listener listener)
    : start_(start), idle_limit_(idle_limit), listener_(std::move(listener)) {
  Fd socket = listen_tcp(start.host.address);
  port_ = Endpoint::local_end_of(socket.get()).port();
  tasks_.spawn(serve_connections(std::move(socket), std::bind_front(&PeerLinks::answer, this)));
}

void PeerLinks::send(int member, const PeerMessage& message) {
  if (const auto& links = peers_[member].links; !links.empty()) links.back()->send(message);
}

void PeerLinks::call(int member, PeerMessage message) {
  Peer& peer = peers_[member];
  if (!peer.links.empty()) return peer.links.back()->send(message);
  peer.waiting = std::move(message);
  dial(member);
}

void PeerLinks::dial(int member) {
  if (member >= std::ssize(ports_) || std::exchange(peers_[member].is_dialing, true)) return;
  tasks_.spawn(dial_and_serve(member));
}

Task<PeerLinks::Link> PeerLinks::connect(int member) {
  const std::string& address = start_.voters.members.at(member).address;
  const auto far_end = Endpoint::parse(address, ports_[member]);
  if (!far_end) throw Error(address + " is not an IP address");
  auto plain = co_await within(connect_limit,
                               connect_tcp(*far_end, Endpoint::parse(start_.host.address, 0)));
  const int socket = plain->fd();
  auto stream =
      co_await within(greeting_limit, secure(std::move(plain), TlsRole::client, start_.secret));
  auto link = std::make_unique<MessageStream>(std::move(stream));
  link->send(PeerHello{start_.index, ports_});
  co_return Link{std::move(link), socket};
}

Task<> PeerLinks::dial_and_serve(int member) {
  co_await yield();
  Peer& peer = peers_[member];
  std::optional<Link> link;
  for (int left = peer.has_hung_up ? dials_after_hang_up : 1; left > 0 && !link; --left) {
    try {
      link = co_await connect(member);
    } catch (const ConnectError& error) {
      if (error.code() == ECONNREFUSED && peer.has_hung_up) listener_.on_exit(member);
    } catch (const Error&) {
      link.reset();
    }
    if (!link) co_await sleep_for(redial_pause);
  }
  peer.is_dialing = false;
  if (link) co_await serve(member, std::move(*link));
}

// A stranger's exception ends only its own connection.
Task<> PeerLinks::answer(Fd socket) {
  const int number = socket.get();
  auto stream = co_await within(
      greeting_limit,
      secure(std::make_unique<FdStream>(std::move(socket)), TlsRole::server, start_.secret));
  auto link = std::make_unique<MessageStream>(std::move(stream));
  PeerHello hello = co_await within(greeting_limit, link->expect<PeerHello>());
  if (hello.ports.size() != start_.voters.members.size() || hello.member < 0 ||
      hello.member >= std::ssize(hello.ports)) {
    throw Error("not a member of this job");
  }
  ports_ = std::move(hello.ports);
  Link opened{std::move(link), number};
  co_await serve(hello.member, std::move(opened));
}

Task<> PeerLinks::serve(int member, Link opened) {
  const std::unique_ptr<MessageStream> link = std::move(opened.stream);
  Peer& peer = peers_[member];
  peer.links.push_back(link.get());
  peer.has_hung_up = false;
  if (const auto waiting = std::exchange(peer.waiting, {})) link->send(*waiting);
  listener_.on_new_link(member);
  bool has_hung_up = false;
  while (true) {
    PeerMessage message;
    try {
      message = co_await within(idle_limit_, link->expect<PeerMessage>());
    } catch (const Timeout&) {
      break;
    } catch (const Error&) {
      has_hung_up = was_closed_by_peer(opened.socket);
      break;
    }
    listener_.on_message(member, std::move(message));
  }
  const bool was_in_use = peer.links.back() == link.get();
  std::erase(peer.links, link.get());
  if (!peer.links.empty()) {
    if (was_in_use) listener_.on_new_link(member);
  } else if (has_hung_up) {
    peer.has_hung_up = true;
    if (listener_.is_needed(member)) dial(member);
  }
}

}  // namespace clusterctl

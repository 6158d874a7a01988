#include "agent/transfer/peers.hpp"

#include <algorithm>

#include "agent/facts/interfaces.hpp"
#include "agent/link/tls.hpp"
#include "common/async/sockets.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

constexpr Duration greeting_limit = 5s;
constexpr Duration head_start = 200ms;
constexpr size_t max_addresses = 8;

// The fastest first, and among equals the one that the controller came in on.
Strings own_addresses() {
  std::vector<std::pair<std::pair<int64_t, bool>, std::string>> ranked;
  for (const Interface& interface : list_interfaces()) {
    for (const Address& address : interface.addresses) {
      if (!interface.up || contains(address.ip, ":")) continue;
      const bool is_login = address.ip == ssh_address();
      ranked.push_back(
          {{interface.loopback ? -1 : interface.speed_mbps.value_or(0), is_login}, address.ip});
    }
  }
  std::ranges::sort(ranked, std::greater<>());
  Strings addresses;
  for (auto& [rank, ip] : ranked) {
    if (addresses.size() < max_addresses || rank.second) addresses.push_back(std::move(ip));
  }
  return addresses;
}

struct Search {
  std::unique_ptr<RpcStream> found;
  size_t failures = 0;
  Event changed;
};

Task<> try_address(const Offer& offer, size_t index, const std::string& secret, Search& search) {
  // The likelier addresses get a start, unless they have failed already.
  const Deadline turn = after(head_start * index);
  while (search.failures < index && Clock::now() < turn) co_await search.changed.wait(turn);
  try {
    const auto endpoint = Endpoint::parse(offer.addresses[index], offer.port);
    if (!endpoint) throw Error("not an address");
    auto plain = co_await connect_tcp(*endpoint);
    auto peer = co_await open_rpc_stream(std::move(plain), TlsRole::client, secret);
    const Greet greeting{offer.member};
    co_await peer->ask(greeting);
    if (!search.found) search.found = std::move(peer);
  } catch (const Error&) {
    ++search.failures;
  }
  search.changed.notify();
}

}  // namespace

PeerServer::PeerServer(int member, std::string secret, Answer answer)
    : answer_(std::move(answer)), secret_(std::move(secret)) {
  Fd socket = listen_tcp("0.0.0.0");
  offer_ = {member, Endpoint::local_end_of(socket.get()).port(), own_addresses()};
  peers_.spawn(serve_connections(std::move(socket), std::bind_front(&PeerServer::serve, this)));
}

// A failure only closes the connection, and the peer then turns to another source.
Task<> PeerServer::serve(Fd socket) {
  const auto peer = co_await open_rpc_stream(std::make_unique<FdStream>(std::move(socket)),
                                             TlsRole::server, secret_);
  const Greet greeting = co_await peer->expect<Greet>();
  if (greeting.member != offer_.member) co_return;
  peer->send(pack(Done{}));
  co_await answer_(*peer);
  co_await await_close(*peer);
}

Task<> pass_chunks_on(Receiver& receiver, RpcStream& peer) {
  WantChunks wanted = co_await peer.expect<WantChunks>();
  const Locate locate = [&receiver](Chunk chunk) { return receiver.locate(chunk); };
  co_await send_chunks(peer, receiver.manifest(), std::move(wanted), locate);
}

Task<std::unique_ptr<RpcStream>> reach_peer(Offer offer, std::string secret) {
  const Deadline deadline = after(greeting_limit);
  Search search;
  TaskGroup attempts;
  for (size_t i = 0; i < offer.addresses.size(); ++i) {
    attempts.spawn(try_address(offer, i, secret, search));
  }
  while (!search.found && search.failures < offer.addresses.size() && Clock::now() < deadline) {
    co_await search.changed.wait(deadline);
  }
  if (!search.found) throw CopyFault("it cannot connect to a high port of another host");
  co_return std::move(search.found);
}

}  // namespace clusterctl

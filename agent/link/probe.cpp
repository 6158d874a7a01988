#include "agent/link/probe.hpp"

#include <cerrno>

#include "common/async/sockets.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

// Several jumbo frames, so that a hop with a smaller MTU shows.
constexpr size_t payload_bytes = 32768;
constexpr size_t max_greeting = 200;

Task<bool> receive_payload(Stream& stream) {
  for (size_t received = 0; received < payload_bytes;) {
    const std::string bytes = co_await stream.read();
    if (bytes.empty()) co_return false;
    received += bytes.size();
  }
  co_return true;
}

Task<> greet_and_echo(Fd socket, std::string token) {
  const std::string caller = Endpoint::far_end_of(socket.get()).ip();
  FdStream stream(std::move(socket));
  co_await stream.write(format_text("{} {}\n", token, caller));
  const bool whole = co_await receive_payload(stream);
  if (whole) co_await stream.write(std::string(payload_bytes, '.'));
}

Task<> answer_probe(Fd socket, std::string token) {
  try {
    co_await within(30s, greet_and_echo(std::move(socket), std::move(token)));
  } catch (const Error&) {
    co_return;  // The caller reports what went wrong.
  }
}

// Keeps `result` at what is true should the next step never end.
Task<> try_path(const std::string& source, const ProbeTarget& target, ProbeResult& result) {
  const auto peer = Endpoint::parse(target.address, target.port);
  if (!peer) throw ConnectError(EINVAL);
  const auto stream = co_await connect_tcp(*peer, Endpoint::parse(source, 0));

  result.outcome = ProbeOutcome::wrong_host;
  std::string greeting;
  while (!greeting.ends_with('\n')) {
    const std::string bytes = co_await stream->read();
    greeting += bytes;
    if (bytes.empty() || greeting.size() > max_greeting) co_return;
  }
  const Strings said = words(greeting);
  if (said.size() != 2 || said[0] != target.token) co_return;
  result.seen_as = said[1];

  result.outcome = ProbeOutcome::large_packets_lost;
  co_await stream->write(std::string(payload_bytes, '.'));
  const bool echoed = co_await receive_payload(*stream);
  if (echoed) result.outcome = ProbeOutcome::ok;
}

Task<> probe(const ProbePeers& request, const ProbeTarget& target, ProbeResult& result) {
  try {
    co_await within(Duration(request.timeout_ms), try_path(request.source_address, target, result));
  } catch (const ConnectError& error) {
    result.outcome = error.code() == ECONNREFUSED ? ProbeOutcome::refused : ProbeOutcome::no_route;
  } catch (const Error&) {
    co_return;  // `result` says how far it came.
  }
}

}  // namespace

Task<> answer_probes(Fd listening_socket, std::string token) {
  return serve_connections(std::move(listening_socket), [token = std::move(token)](Fd socket) {
    return answer_probe(std::move(socket), token);
  });
}

Task<ProbeResults> probe_peers(ProbePeers request) {
  ProbeResults reply;
  reply.results.resize(request.targets.size());
  TaskGroup probes;
  for (size_t i = 0; i < request.targets.size(); ++i) {
    probes.spawn(probe(request, request.targets[i], reply.results[i]));
  }
  co_await probes.join();
  co_return reply;
}

}  // namespace clusterctl

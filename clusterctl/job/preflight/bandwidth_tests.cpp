#include "clusterctl/job/preflight/bandwidth_tests.hpp"

#include "common/os/self.hpp"

namespace clusterctl {

Task<double> BandwidthTests::measure(End from, End to, Duration window) {
  if (!listeners_.contains(to.host)) {
    const ListenForBandwidthTests listen{to_hex(random_bytes(8))};
    const Listening reply = co_await fleet_.ask(to.host, listen);
    listeners_[to.host] = {"", reply.port, listen.token};
  }
  TestBandwidth request{from.address, listeners_[to.host], window.count()};
  request.target.address = to.address;
  const Throughput rates =
      co_await fleet_.ask(from.host, request, fleet_.options().answer_timeout() + 5s);
  co_return std::max(0.0, std::min(rates.sent_bytes_per_s, rates.received_bytes_per_s));
}

}  // namespace clusterctl

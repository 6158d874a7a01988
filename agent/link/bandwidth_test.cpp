#include "agent/link/bandwidth_test.hpp"

#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <cerrno>
#include <thread>

#include "common/async/sockets.hpp"

namespace clusterctl {
namespace {

// A cloud limits each connection, and a core fills only so much.
constexpr unsigned max_connections = 8;
constexpr Duration connect_limit = 3500ms;
constexpr Duration max_bandwidth_test = 15s;

struct Counts {
  int64_t sent = 0;  // And acknowledged.
  int64_t received = 0;
};

// On a thread of its own.
class BandwidthTest {
public:
  explicit BandwidthTest(Fd socket) : socket_(std::move(socket)) {}
  BandwidthTest(const BandwidthTest&) = delete;
  BandwidthTest& operator=(const BandwidthTest&) = delete;
  // What is still unsent would otherwise go on filling the link, into the next measurement.
  ~BandwidthTest() {
    const linger at_once{1, 0};
    ::setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  }

  Counts until(Deadline end) {
    static char filler[size_t{128} << 10U];
    pollfd ready{socket_.get(), POLLIN | POLLOUT, 0};
    while (Clock::now() < end && ::poll(&ready, 1, 5) >= 0) {
      // With MSG_TRUNC the kernel drops the bytes, and writes nothing.
      const ssize_t got = ::recv(ready.fd, filler, sizeof filler, MSG_DONTWAIT | MSG_TRUNC);
      if (got == 0 || (got < 0 && errno != EAGAIN)) break;
      counts_.received += std::max<ssize_t>(0, got);
      counts_.sent += std::max<ssize_t>(0, ::send(ready.fd, filler, sizeof filler, MSG_DONTWAIT));
    }
    int unacknowledged = 0;
    ::ioctl(socket_.get(), SIOCOUTQ, &unacknowledged);
    return {counts_.sent - unacknowledged, counts_.received};
  }

private:
  Fd socket_;
  Counts counts_;
};

// The threads' own descriptor, which the loop no longer watches.
Task<Fd> trade_tokens(std::unique_ptr<FdStream> stream, std::string token, bool speaks_first) {
  if (speaks_first) co_await stream->write(token);
  std::string heard;
  for (std::string more = "."; heard.size() < token.size() && !more.empty(); heard += more) {
    more = co_await stream->read();
  }
  if (!heard.starts_with(token)) throw Error("another host answers at that address");
  if (!speaks_first) co_await stream->write(token);
  co_return private_copy_of(stream->fd());
}

Task<> answer_bandwidth_test(Fd socket, std::string token) {
  Fd own = co_await within(
      connect_limit, trade_tokens(std::make_unique<FdStream>(std::move(socket)), token, false));
  auto bandwidth_test = std::make_shared<BandwidthTest>(std::move(own));
  const std::function<void()> work = [bandwidth_test] {
    bandwidth_test->until(after(max_bandwidth_test));
  };
  co_await run_blocking(work);
}

Task<Fd> call(const TestBandwidth& request) {
  const auto peer = Endpoint::parse(request.target.address, request.target.port);
  if (!peer) throw ConnectError(EINVAL);
  auto stream = co_await connect_tcp(*peer, Endpoint::parse(request.source_address, 0));
  co_return co_await trade_tokens(std::move(stream), request.target.token, true);
}

Task<> measure(Fd socket, Deadline start, Duration window, Throughput& total) {
  const auto bandwidth_test = std::make_shared<BandwidthTest>(std::move(socket));
  const auto own = std::make_shared<Throughput>();
  const std::function<void()> work = [bandwidth_test, own, start, window] {
    const Counts warm = bandwidth_test->until(start);
    const Deadline begin = Clock::now();
    const Counts all = bandwidth_test->until(start + window);
    const double seconds = std::chrono::duration<double>(Clock::now() - begin).count();
    *own = {static_cast<double>(all.sent - warm.sent) / seconds,
            static_cast<double>(all.received - warm.received) / seconds};
  };
  co_await run_blocking(work);
  total.sent_bytes_per_s += own->sent_bytes_per_s;
  total.received_bytes_per_s += own->received_bytes_per_s;
}

}  // namespace

Task<> answer_bandwidth_tests(Fd listening_socket, std::string token) {
  return serve_connections(std::move(listening_socket), [token = std::move(token)](Fd socket) {
    return answer_bandwidth_test(std::move(socket), token);
  });
}

Task<Throughput> test_bandwidth(TestBandwidth request) {
  std::vector<std::optional<Fd>> sockets(
      std::clamp(std::thread::hardware_concurrency() / 2, 2U, max_connections));
  TaskGroup calls;
  for (auto& socket : sockets) calls.spawn(store_result(call(request), socket));
  const bool are_open = co_await calls.join(after(connect_limit));
  if (!are_open) throw Error("the connection timed out");

  const Duration window(request.window_ms);
  const Deadline start = after(window / 4);
  Throughput total;
  TaskGroup bandwidth_tests;
  for (auto& socket : sockets)
    bandwidth_tests.spawn(measure(std::move(*socket), start, window, total));
  co_await bandwidth_tests.join();
  co_return total;
}

}  // namespace clusterctl

#pragma once

#include "common/async/rpc_stream.hpp"
#include "common/model/rank_requests.hpp"

namespace clusterctl {

// Carries any number of TCP connections over one stream. Each end has one of these. A connection
// whose reader is slow holds up no other.
class Tunnel {
public:
  using Socket = std::unique_ptr<FdStream>;

  explicit Tunnel(RpcStream& peer) : peer_(peer) {}

  // Has the other end open a connection to match this one.
  void carry(Socket socket);
  // Runs until the stream breaks, and then throws Error.
  Task<> run();

  std::function<Task<Socket>()> open;  // At the end that is asked to.
  std::function<void(const std::string&)> on_refusal;

private:
  struct Connection {
    Socket socket;
    std::deque<std::string> received;
    int unconfirmed = 0;
    bool is_closed = false;  // By the other end.
    bool has_sent_all = false;
    Event changed;
  };

  Task<> serve(int64_t id, Connection& connection);
  Task<> send_input(int64_t id, Connection& connection);
  Task<> write_output(int64_t id, Connection& connection);

  RpcStream& peer_;
  int64_t last_id_ = 0;
  std::map<int64_t, Connection> connections_;
  TaskGroup tasks_{TaskGroup::Failure::expected};
};

}  // namespace clusterctl

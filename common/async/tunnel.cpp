#include "common/async/tunnel.hpp"

#include <sys/socket.h>

namespace clusterctl {
namespace {

constexpr int max_unconfirmed = 32;

}  // namespace

void Tunnel::carry(Socket socket) {
  const int64_t id = ++last_id_;
  Connection& connection = connections_[id];
  connection.socket = std::move(socket);
  peer_.send(pack(TunnelMessage{TunnelEvent::opened, id}));
  tasks_.spawn(serve(id, connection));
}

Task<> Tunnel::run() {
  while (true) {
    auto message = co_await peer_.expect<TunnelMessage>();
    const int64_t id = message.connection;
    if (message.event == TunnelEvent::opened && open && !connections_.contains(id)) {
      tasks_.spawn(serve(id, connections_[id]));
      continue;
    }
    const auto found = connections_.find(id);
    if (found == connections_.end()) continue;
    Connection& connection = found->second;
    if (message.event == TunnelEvent::taken) {
      --connection.unconfirmed;
    } else if (message.event == TunnelEvent::data) {
      if (std::ssize(connection.received) > max_unconfirmed)
        throw Error("it sent too much at once");
      connection.received.push_back(std::move(message.attachment));
    } else {
      connection.is_closed = true;
      if (on_refusal && !message.problem.empty()) on_refusal(message.problem);
    }
    connection.changed.notify();
  }
}

Task<> Tunnel::serve(int64_t id, Connection& connection) {
  TunnelMessage last{TunnelEvent::closed, id};
  try {
    if (!connection.socket) connection.socket = co_await open();
    TaskGroup sender{TaskGroup::Failure::expected};
    sender.spawn(send_input(id, connection));
    co_await write_output(id, connection);
    while (!connection.has_sent_all && !connection.is_closed) co_await connection.changed.wait();
  } catch (const Error& error) {
    if (!connection.socket) last.problem = error.what();
  }
  peer_.send(pack(last));
  connections_.erase(id);
}

Task<> Tunnel::send_input(int64_t id, Connection& connection) {
  while (!connection.has_sent_all) {
    while (connection.unconfirmed >= max_unconfirmed) co_await connection.changed.wait();
    TunnelMessage message{TunnelEvent::data, id};
    message.attachment = co_await connection.socket->read();
    connection.has_sent_all = message.attachment.empty();
    ++connection.unconfirmed;
    peer_.send(pack(std::move(message)));
  }
  connection.changed.notify();
}

Task<> Tunnel::write_output(int64_t id, Connection& connection) {
  while (true) {
    while (connection.received.empty() && !connection.is_closed) co_await connection.changed.wait();
    if (connection.received.empty() || connection.received.front().empty()) break;
    std::string bytes = std::move(connection.received.front());
    connection.received.pop_front();
    co_await connection.socket->write(std::move(bytes));
    peer_.send(pack(TunnelMessage{TunnelEvent::taken, id}));
  }
  ::shutdown(connection.socket->fd(), SHUT_WR);
}

}  // namespace clusterctl

#pragma once

#include "clusterctl/remote/ssh/session.hpp"

namespace clusterctl {

// The connection that all hosts behind one bastion share.
//
// libssh2 opens one channel at a time, and a bastion answers for a dead host only after minutes.
// So when hosts have queued for a second, a few more connections are made, staying under sshd's
// default MaxStartups.
class Bastion {
public:
  using Connect = std::function<Task<std::shared_ptr<SshSession>>()>;

  explicit Bastion(Connect connect) : connect_(std::move(connect)) {}

  // `on_timeout` is kept at what to report should the caller's time run out.
  Task<std::unique_ptr<Stream>> tunnel(std::string host, int port, Unreachable& on_timeout);

private:
  Task<std::shared_ptr<SshSession>> take_idle_session();
  void give_back(std::shared_ptr<SshSession> session);
  Task<> add_session();

  Connect connect_;
  std::vector<std::shared_ptr<SshSession>> idle_;
  int waiting_ = 0;
  int opening_ = 0;
  int connecting_ = 0;
  Deadline next_growth_;
  std::exception_ptr failure_;  // Told to all who ask until `failure_expiry_`.
  Deadline failure_expiry_;
  Event changed_;
  TaskGroup connections_;
};

}  // namespace clusterctl

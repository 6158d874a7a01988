#pragma once

#include "agent/job/files/messages.hpp"
#include "agent/link/supervisor_messages.hpp"
#include "common/generations/file_stream.hpp"

namespace clusterctl {

// An Error that one member met, or that is about the way to it.
class MemberError : public Error {
public:
  MemberError(int culprit, const Error& error, bool was_answer)
      : Error(error), member(culprit), is_refusal(was_answer) {}

  int member;
  bool is_refusal;
};

// The supervisor's way to each member's file service. Connections are made when they are needed.
class FileLinks {
public:
  explicit FileLinks(const StartSupervisor& start) : start_(start) {}

  void join(int member, int port);
  // Ends all waits for its answers.
  void drop(int member);
  bool has(int member) const { return links_.contains(member); }
  Task<> await_joining(int member);

  const std::string& name_of(int member) const { return start_.members().at(member).name; }
  ContentSource as_source(int member, int place) const;
  std::vector<int> members() const;

  // Throws MemberError. `text` must last until it ends.
  template <class Request>
  Task<WithText<typename Request::Reply>> ask(int member, const Request& request,
                                              std::string_view text = {}) {
    return unpack_answer<typename Request::Reply>(exchange_with(member, pack(request), text));
  }

private:
  struct Link {
    int port = 0;
    std::vector<std::unique_ptr<RpcStream>> idle;
  };

  Task<WithText<Frame>> exchange_with(int member, Frame request, std::string_view text);
  Task<WithText<Frame>> exchange_on_link(int member, Frame request, std::string_view text);
  Task<> await_loss(int member);

  const StartSupervisor& start_;
  std::map<int, Link> links_;
  Event changed_;
};

// Runs all to their ends, and then throws the first Error that any of them met.
Task<> run_all(std::vector<Task<>> tasks);

}  // namespace clusterctl

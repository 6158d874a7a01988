#include "agent/job/supervisor/file_links.hpp"

#include "agent/link/tls.hpp"

namespace clusterctl {
namespace {

Task<> keep_first_error(Task<> task, std::exception_ptr& first) {
  try {
    co_await task;
  } catch (const Error&) {
    if (!first) first = std::current_exception();
  }
}

}  // namespace

void FileLinks::join(int member, int port) {
  links_[member].port = port;
  changed_.notify();
}

void FileLinks::drop(int member) {
  links_.erase(member);
  changed_.notify();
}

Task<> FileLinks::await_joining(int member) {
  while (!has(member)) co_await changed_.wait();
}

Task<> FileLinks::await_loss(int member) {
  while (has(member)) co_await changed_.wait();
}

ContentSource FileLinks::as_source(int member, int place) const {
  return {place, start_.members().at(member).address, links_.at(member).port};
}

std::vector<int> FileLinks::members() const {
  std::vector<int> members;
  for (const auto& [member, link] : links_) members.push_back(member);
  return members;
}

Task<WithText<Frame>> FileLinks::exchange_on_link(int member, Frame request,
                                                  std::string_view text) {
  // Taken out while in use: if this is cancelled, a late answer must not meet the next question.
  std::unique_ptr<RpcStream> service;
  if (auto& idle = links_.at(member).idle; !idle.empty()) {
    service = std::move(idle.back());
    idle.pop_back();
  } else {
    const ContentSource source = as_source(member, any_place);
    service = co_await call_member(source.address, source.port, start_.secret);
  }
  WithText<Frame> answer = co_await exchange(*service, std::move(request), text);
  if (has(member)) links_[member].idle.push_back(std::move(service));
  co_return answer;
}

Task<WithText<Frame>> FileLinks::exchange_with(int member, Frame request, std::string_view text) {
  std::optional<WithText<Frame>> answer;
  try {
    if (has(member)) {
      co_await race(await_loss(member),
                    store_result(exchange_on_link(member, std::move(request), text), answer));
    }
  } catch (const Refused& error) {
    throw MemberError(member, error, true);
  } catch (const Error& error) {
    throw MemberError(member, error, false);
  }
  if (!answer) throw MemberError(member, Error("its file service is gone"), false);
  co_return std::move(*answer);
}

Task<> run_all(std::vector<Task<>> tasks) {
  std::exception_ptr first;
  TaskGroup group;
  for (Task<>& task : tasks) group.spawn(keep_first_error(std::move(task), first));
  co_await group.join();
  if (first) std::rethrow_exception(first);
}

}  // namespace clusterctl

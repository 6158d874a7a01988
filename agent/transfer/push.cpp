#include "agent/transfer/push.hpp"

#include "agent/transfer/paths.hpp"

namespace clusterctl {
namespace {

Receiver make_receiver(const PreparePush& request, Manifest manifest) {
  Target target = choose_target(manifest, path_here(request.destination, request.controller_home),
                                request.goes_inside);
  target.link_dest = request.link_dest;
  target.file_mode = request.overrides.mode;
  target.keeps_modes = request.overrides.keeps_modes;
  if (!request.overrides.owner.empty()) target.owner = find_owner(request.overrides.owner);
  return {std::move(manifest), std::move(target)};
}

}  // namespace

Push::Push(PreparePush request, Manifest manifest)
    : request_(std::move(request)), receiver_(make_receiver(request_, std::move(manifest))) {}

Task<PushPlan> Push::plan() {
  const Target& target = receiver_.target();
  const Entry* top = only_top_entry(receiver_.manifest());
  PushPlan plan{.path = top != nullptr ? target.path_of(*top) : target.folder + "/"};
  plan.difference = co_await receiver_.compare();
  if (request_.dry_run) co_return plan;
  if (plan.difference.changes > 0) {
    plan.writer =
        claim_.emplace(receiver_.make_top_folder(), request_.id, request_.member).other_writer();
  }
  is_compared_ = !plan.writer;
  if (!request_.secret.empty() && !plan.writer) {
    const PeerServer::Answer answer = [this](RpcStream& peer) {
      return pass_chunks_on(receiver_, peer);
    };
    plan.offer = server_.emplace(request_.member, request_.secret, answer).offer();
  }
  co_return plan;
}

Task<PushEnded> Push::receive(std::optional<Offer> source, RpcStream& controller) {
  const Tally report = [&controller](int64_t bytes) { controller.send(pack(Received{bytes})); };
  try {
    if (!is_compared_) co_await receiver_.compare();
    is_compared_ = true;
    std::unique_ptr<RpcStream> peer;
    if (source) peer = co_await reach_peer(*source, request_.secret);
    is_compared_ = false;
    co_await receiver_.receive(peer ? *peer : controller, report);
  } catch (const CopyFault& fault) {
    co_return PushEnded{fault.what()};
  } catch (const Error&) {
    server_.reset();  // Those who read from us would wait for ever.
    throw;
  }
  co_return PushEnded{};
}

}  // namespace clusterctl

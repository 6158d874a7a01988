#include "clusterctl/ops/copy/copy.hpp"

#include <algorithm>
#include <filesystem>

#include "clusterctl/ops/copy/broadcast.hpp"
#include "clusterctl/ops/copy/kept_sessions.hpp"
#include "common/os/self.hpp"
#include "common/transfer/receiver.hpp"

namespace clusterctl {
namespace {

using HostWork = std::function<Task<>(size_t host, HostCopy& copy)>;

Task<> take_turn(Semaphore& turns, Outcome& outcome, Task<> work) {
  const auto turn = co_await turns.acquire();
  co_await record(outcome, std::move(work));
}

Task<> on_each_host(const Fleet& fleet, int fanout, std::vector<HostCopy>& copies, HostWork work) {
  copies.resize(fleet.size());
  Semaphore turns(fanout);
  TaskGroup hosts;
  for (size_t i = 0; i < fleet.size(); ++i) {
    copies[i].outcome.host = fleet.host(i).label;
    hosts.spawn(take_turn(turns, copies[i].outcome, work(i, copies[i])));
  }
  co_await hosts.join();
}

Task<> push_to(Fleet& fleet, size_t host, const CopySpec& spec, Broadcast& broadcast,
               KeptSessions& kept, HostCopy& copy) {
  auto session = co_await fleet.open(host);
  co_await session->act_as(spec.sudo);
  const PreparePush request{
      .destination = spec.destination,
      .goes_inside = spec.sources.size() > 1 || means_content(spec.sources.front()),
      .dry_run = spec.dry_run};
  co_await broadcast.deliver(host, *session, request, copy);
  co_await kept.keep(std::move(session));
}

std::string folder_for(std::string host) {
  std::ranges::replace(host, '/', '_');
  return host.starts_with('.') ? "_" + host : host;
}

Task<> pull_from(Fleet& fleet, size_t host, const CopySpec& spec, HostCopy& copy) {
  const auto session = co_await fleet.open(host);
  session->on_note = [&](const std::string& text) { spec.on_note(copy.outcome.host, text); };
  co_await session->act_as(spec.sudo);
  copy.path = std::filesystem::path(spec.destination) / folder_for(copy.outcome.host);
  co_await pull_into(*session, spec.sources, copy, spec.dry_run);
}

}  // namespace

Task<> pull_into(Session& session, Strings sources, HostCopy& copy, bool dry_run) {
  session.send(pack(SendFiles{std::move(sources), home_folder()}));
  Manifest manifest = co_await receive_manifest(session);
  Receiver receiver(std::move(manifest),
                    {.folder = copy.path, .trusts_sender = false, .goes_past_faults = true});
  copy.difference = co_await receiver.compare();
  if (dry_run) co_return;
  const Tally received = [&copy](int64_t bytes) {
    copy.controller_bytes = copy.received_bytes += bytes;
  };
  co_await receiver.receive(session, received);
  std::optional<Error> unreadable;
  try {
    co_await session.expect<Done>();
  } catch (const Refused& error) {
    unreadable = error;
  }
  if (!receiver.skipped().empty()) {
    throw Error(format_text("{} changed while it was being copied; {}",
                            join_some(receiver.skipped(), ", ", 4),
                            unreadable ? unreadable->what() : "the rest arrived"),
                "copy it again");
  }
  if (unreadable) throw Error(*unreadable);
}

Task<> push(Fleet& fleet, Source source, CopySpec spec, std::vector<HostCopy>& copies) {
  Broadcast broadcast(fleet, std::move(source), spec.may_relay);
  KeptSessions kept(fleet);
  const HostWork work = [&](size_t host, HostCopy& copy) {
    return push_to(fleet, host, spec, broadcast, kept, copy);
  };
  co_await on_each_host(fleet, spec.fanout, copies, work);
  co_await kept.release_all();
}

Task<> pull(Fleet& fleet, CopySpec spec, std::vector<HostCopy>& copies) {
  const HostWork work = [&](size_t host, HostCopy& copy) {
    return pull_from(fleet, host, spec, copy);
  };
  co_await on_each_host(fleet, spec.fanout, copies, work);
}

}  // namespace clusterctl

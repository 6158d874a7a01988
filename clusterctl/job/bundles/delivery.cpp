#include "clusterctl/job/bundles/delivery.hpp"

#include "clusterctl/job/bundles/cache.hpp"
#include "clusterctl/ops/copy/broadcast.hpp"
#include "clusterctl/ops/copy/copy.hpp"
#include "clusterctl/ops/copy/kept_sessions.hpp"
#include "clusterctl/remote/inventory/ranges.hpp"
#include "clusterctl/ui/terminal.hpp"
#include "common/async/thread.hpp"
#include "common/os/files.hpp"

namespace clusterctl {
namespace {

struct Holder {
  size_t host = 0;
  BundlePlace place;
};

Task<BundlePlace> look_on(Fleet& fleet, size_t host, FindBundle request) {
  co_return co_await on_behalf_of(fleet.host(host).label, fleet.ask(host, request));
}

Task<Holder> find_holder(Fleet& fleet, std::string id, std::vector<size_t> hosts) {
  const FindBundle request{id};
  for (const size_t host : hosts) {
    Holder holder{host};
    holder.place = co_await look_on(fleet, host, request);
    if (holder.place.bundle) co_return holder;
  }
  throw Error(
      "the job's environment or models are neither on this machine nor on its hosts",
      "resume on the machine that launched it, or give --requirements and --hf-model again, "
      "which may bring newer versions");
}

// For a job that was launched from another machine.
Task<> retrieve_packages(Fleet& fleet, std::string id, std::vector<Package> packages,
                         std::vector<size_t> holders) {
  const Holder holder = co_await find_holder(fleet, id, std::move(holders));
  const std::string& name = fleet.host(holder.host).label;
  show_progress(format_text("copying {} from {}", counted(std::ssize(packages), "package"), name));
  const TemporaryFolder scratch(bundle_scratch());
  Strings sources;
  for (const Package& one : packages)
    sources.push_back(holder.place.packages_folder + "/" + one.id);
  HostCopy copy{.path = scratch.path()};
  const auto session = co_await fleet.open(holder.host);
  co_await on_behalf_of(name, pull_into(*session, sources, copy));
  const std::function<void()> store = [packages, name, folder = scratch.path()] {
    for (const Package& package : packages) {
      if (is_inner_path(package.id) &&
          store_folder(folder + "/" + package.id, package).id == package.id)
        continue;
      throw Error(format_text("{}: its copy of {} has been changed", name, package.name),
                  "resume on the machine that launched the job, or leave that host out with -x");
    }
    local_store().mark_whole(packages);
  };
  co_await on_a_thread(store);
}

Task<> send_and_assemble(Fleet& fleet, const Holder& receiver, const Bundle& bundle,
                         Broadcast& broadcast, KeptSessions& kept) {
  auto session = co_await fleet.open(receiver.host);
  if (!receiver.place.lacking.empty()) {
    const PreparePush push{.destination = receiver.place.packages_folder, .goes_inside = true};
    HostCopy copy;
    co_await broadcast.deliver(receiver.host, *session, push, copy);
  }
  const AssembleBundle request{bundle};
  co_await session->ask(request);
  co_await kept.keep(std::move(session));
}

// These hosts lack the same packages, so they can pass them on to each other.
Task<> send_to_group(Fleet& fleet, const Bundle& bundle, const std::vector<Holder>& group) {
  Strings folders;
  for (const auto& id : group[0].place.lacking) folders.push_back(local_store().package_folder(id));
  Source source = co_await read_source(std::move(folders));
  // The controller is often a laptop, on a slow line.
  constexpr int64_t min_relayed_bytes = int64_t{1} << 20;
  Broadcast broadcast(fleet, std::move(source), true, min_relayed_bytes);
  KeptSessions kept(fleet);
  TaskGroup hosts;
  for (const Holder& one : group) {
    hosts.spawn(on_behalf_of(fleet.host(one.host).label,
                             send_and_assemble(fleet, one, bundle, broadcast, kept)));
  }
  co_await hosts.join();
  co_await kept.release_all();
}

}  // namespace

Task<Bundle> locate_bundle(Fleet& fleet, std::string id, std::vector<size_t> hosts) {
  if (auto bundle = cached_bundle(id)) co_return std::move(*bundle);
  Holder holder = co_await find_holder(fleet, std::move(id), std::move(hosts));
  co_return std::move(*holder.place.bundle);
}

Task<BundleDelivery> deliver_bundle(Fleet& fleet, Bundle bundle, std::vector<size_t> hosts,
                                    std::vector<size_t> holders, bool only_looks) {
  std::map<std::string, Package> packages;
  for (const Package& package : bundle.packages) packages[package.id] = package;
  FindBundle question{bundle.id};
  for (const auto& [id, package] : packages) question.packages.push_back(id);
  std::vector<std::optional<BundlePlace>> places(hosts.size());
  TaskGroup questions;
  for (size_t i = 0; i < hosts.size(); ++i)
    questions.spawn(store_result(look_on(fleet, hosts[i], question), places[i]));
  co_await questions.join();

  BundleDelivery delivery;
  std::map<Strings, std::vector<Holder>> groups;
  std::set<std::string> lacking;
  for (size_t i = 0; i < hosts.size(); ++i) {
    if (places[i]->bundle) continue;
    std::erase_if(places[i]->lacking, [&](const auto& id) { return !packages.contains(id); });
    delivery.hosts.push_back(fleet.host(hosts[i]).label);
    groups[places[i]->lacking].push_back({hosts[i], *places[i]});
    lacking.insert(places[i]->lacking.begin(), places[i]->lacking.end());
  }
  std::vector<Package> absent;
  for (const auto& id : lacking) {
    delivery.bytes += packages[id].bytes;
    if (!local_store().use_package(id)) absent.push_back(packages[id]);
  }
  if (only_looks || groups.empty()) co_return delivery;
  if (!absent.empty()) co_await retrieve_packages(fleet, bundle.id, absent, holders);
  if (!lacking.empty()) {
    show_progress(format_text("sending {} ({}) to {}", counted(std::ssize(lacking), "package"),
                              size_text(delivery.bytes), fold_names(delivery.hosts)));
  }
  TaskGroup sending;
  for (const auto& [ids, group] : groups) sending.spawn(send_to_group(fleet, bundle, group));
  co_await sending.join();
  co_return delivery;
}

}  // namespace clusterctl

#include "clusterctl/cloud/image/to_hosts.hpp"

#include "clusterctl/cloud/image/build.hpp"
#include "clusterctl/cloud/image/registry.hpp"
#include "clusterctl/ops/copy/broadcast.hpp"
#include "clusterctl/ops/copy/kept_sessions.hpp"
#include "clusterctl/remote/trace/trace.hpp"
#include "common/os/cache.hpp"
#include "common/os/files.hpp"

namespace clusterctl {
namespace {

template <class Request>
Task<typename Request::Reply> ask_registry(Fleet& fleet, size_t host, Request request,
                                           std::string image) {
  const auto session = co_await fleet.open(host);
  try {
    co_return co_await session->ask(request);
  } catch (const Refused& error) {
    throw Error(error.what(), format_text("check its name and the host's login, or send it with "
                                          "clusterctl image push {} --to-hosts",
                                          split(image, '@').front()));
  }
}

Task<> pull_on(Fleet& fleet, size_t host, const PullImage& request) {
  co_await ask_registry(fleet, host, request, request.image);
}

class ImageSender {
public:
  ImageSender(Fleet& fleet, Engine engine, std::string image, std::string id, bool may_relay)
      : fleet_(fleet),
        engine_(std::move(engine)),
        image_(std::move(image)),
        id_(std::move(id)),
        may_relay_(may_relay),
        kept_(fleet) {}

  Task<> run(std::vector<HostCopy>& copies) {
    copies.resize(fleet_.size());
    TaskGroup hosts;
    for (size_t i = 0; i < fleet_.size(); ++i) {
      copies[i].outcome.host = fleet_.host(i).label;
      hosts.spawn(record(copies[i].outcome, send_to(i, copies[i])));
    }
    co_await hosts.join();
    co_await kept_.release_all();
    // Only now: hosts pass the archive on, and may share one copy.
    for (const auto& [host, archive] : archives_) {
      hosts.spawn(fleet_.ask_if_possible(host, RemoveImageArchive{archive}));
    }
    co_await hosts.join();
  }

private:
  Task<> send_to(size_t host, HostCopy& copy) {
    auto session = co_await fleet_.open(host);
    const LocateImage question{image_};
    const ImagePlace place = co_await session->ask(question);
    if (place.id == id_) co_return;
    co_await save();
    archives_[host] = format_text("{}/{}.tar", place.folder, id_);
    const PreparePush push{.destination = place.folder, .goes_inside = true};
    co_await broadcast_->deliver(host, *session, push, copy);
    const LoadImage load{archives_[host], id_, image_};
    co_await session->ask(load);
    copy.path = image_;
    co_await kept_.keep(std::move(session));
  }

  // Once, and only if a host needs it.
  Task<> save() {
    const auto turn = co_await saving_.acquire();
    if (broadcast_) co_return;
    const Strings archive = {format_text("{}/{}.tar", scratch_.path(), id_)};
    const Strings arguments = {"save", "--output", archive[0], image_};
    co_await run_tool(engine_.tool, arguments, transfer_limit);
    Source source = co_await read_source(archive);
    broadcast_.emplace(fleet_, std::move(source), may_relay_);
  }

  Fleet& fleet_;
  Engine engine_;
  std::string image_;
  std::string id_;
  bool may_relay_;
  TemporaryFolder scratch_{scratch_in_cache("images")};
  Semaphore saving_{1};
  std::optional<Broadcast> broadcast_;
  KeptSessions kept_;
  std::map<size_t, std::string> archives_;
};

}  // namespace

Task<> pull_on_hosts(Fleet& fleet, std::vector<size_t> hosts, std::string image,
                     Variables aws_settings) {
  PullImage request{image};
  request.login = co_await ecr_login(image, aws_settings);
  TaskGroup pulls;
  for (const size_t host : hosts) {
    pulls.spawn(on_behalf_of(fleet.host(host).label, pull_on(fleet, host, request)));
  }
  co_await pulls.join();
}

Task<ImageDigest> resolve_on_host(Fleet& fleet, size_t host, std::string image,
                                  Variables aws_settings) {
  ResolveImage request{{image}};
  try {
    request.pull.login = co_await ecr_login(image, aws_settings);
  } catch (const Error& error) {
    trace(image, error.what());  // The host may have a login of its own.
  }
  co_return co_await on_behalf_of(fleet.host(host).label,
                                  ask_registry(fleet, host, request, image));
}

Task<> send_image(Fleet& fleet, std::string image, bool may_relay, std::vector<HostCopy>& copies) {
  const Engine engine = co_await find_engine();
  std::string id = co_await require_image(engine, image);
  ImageSender sender(fleet, engine, std::move(image), std::move(id), may_relay);
  co_await sender.run(copies);
}

}  // namespace clusterctl

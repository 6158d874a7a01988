#include "agent/job/files/store_requests.hpp"

#include <algorithm>

#include "agent/job/files/capture.hpp"
#include "agent/job/files/result_listing.hpp"
#include "agent/store/generation_store.hpp"
#include "agent/store/layout.hpp"
#include "agent/transfer/peers.hpp"
#include "common/async/thread.hpp"
#include "common/generations/mirror.hpp"
#include "common/tools/s3.hpp"

namespace clusterctl {
namespace {

Task<> send_content(RpcStream& receiver, const std::string& job_id, FileVersions files) {
  const ContentStore store = GenerationStore::of_job(job_id).content();
  // Content never changes, and the receiver checks its hash.
  for (FileVersion& file : files) file = {.name = store.path_of(file.hash), .is_log = true};
  return send_whole_files(receiver, std::move(files));
}

Task<> answer_peer(std::string job_id, RpcStream& peer) {
  co_await peer.expect<ReadContent>();
  const std::string list = co_await receive_text(peer);
  co_await send_content(peer, job_id, decode_files(list));
  peer.send(pack(Done{}));
  co_await send_text(peer, "");
}

Task<> hold(std::unique_ptr<PeerServer> server) {
  Event never;
  while (server) co_await never.wait();
}

ContentOffer offer_content(const OfferContent& request, TaskGroup& background) {
  auto server = std::make_unique<PeerServer>(
      0, request.secret, [id = request.job_id](RpcStream& peer) { return answer_peer(id, peer); });
  ContentOffer reply{server->offer()};
  background.spawn(hold(std::move(server)));
  return reply;
}

Task<> pull_from_peer(PullContent request, FileVersions files) {
  const ContentStore store = GenerationStore::of_job(request.job_id).content();
  files = store.lacking(std::move(files));
  store.require_room(total_bytes(files));
  const auto peer = co_await reach_peer(request.source, request.secret);
  Strings synced_with_manifest;
  co_await pull_content(*peer, request.job_id, files, store, synced_with_manifest);
}

Task<> download_content(DownloadContent request) {
  const ContentStore store = GenerationStore::of_job(request.job_id).content();
  make_private_folders(store.folder());
  co_await sync_folder(find_aws(request.aws_settings),
                       format_text("{}/{}", request.output, mirror_content), store.folder(),
                       Extras::keep);
}

Task<> store_manifest(std::string job_id, std::string text) {
  const std::function<void()> work = [job_id, text] {
    const GenerationStore store = GenerationStore::of_job(job_id);
    const Generation generation = decode_manifest(text);
    Strings content;
    for (const FileVersion& file : generation.files) {
      content.push_back(store.content().path_of(file.hash));
    }
    sync_files(content);
    store.write_manifest(generation.info, encode_files(generation.files));
  };
  co_await await_disk(0, work);
}

std::string mark_fetched(const std::string& job_id, const std::string& marks) {
  std::set<std::string> all;
  for (const auto& store : job_stores()) {
    const std::string folder = store + "/" + job_id;
    if (!is_folder(folder)) continue;
    const std::string path = folder + "/fetched-content-1";
    for (auto& mark : words(read_file(path, SIZE_MAX).value_or("") + "\n" + marks))
      all.insert(std::move(mark));
    if (!marks.empty()) replace_file(path, join({all.begin(), all.end()}, "\n"));
  }
  return join({all.begin(), all.end()}, "\n");
}

WithText<Frame> answer_at_once(const Frame& request, const std::string& text,
                               TaskGroup& background) {
  const std::string_view kind = request.kind;
  WithText<Frame> answer{pack(Done{})};
  if (kind == ListGenerations::kind) {
    const auto wanted = unpack<ListGenerations>(request);
    const GenerationStore store = GenerationStore::of_job(wanted.job_id);
    answer.message = pack(store.describe());
    if (wanted.lists_content) answer.text = join(list_folder(store.content().folder()), "\n");
  } else if (kind == ReadManifest::kind) {
    const auto wanted = unpack<ReadManifest>(request);
    answer.text = GenerationStore::of_job(wanted.job_id).read_manifest(wanted.generation);
  } else if (kind == OfferContent::kind) {
    answer.message = pack(offer_content(unpack<OfferContent>(request), background));
  } else if (kind == MarkDelivered::kind) {
    const auto mark = unpack<MarkDelivered>(request);
    GenerationStore::of_job(mark.job_id).mark_delivered(mark.generation);
  } else {
    answer.text = mark_fetched(unpack<MarkFetched>(request).job_id, text);
  }
  return answer;
}

}  // namespace

bool is_about_stored_files(std::string_view kind) {
  return std::ranges::count(std::array{ListGenerations::kind, ReadManifest::kind,
                                       StoreManifest::kind, ReadContent::kind, ReadFiles::kind,
                                       OfferContent::kind, PullContent::kind, DownloadContent::kind,
                                       MarkDelivered::kind, ListResults::kind, MarkFetched::kind},
                            kind) > 0;
}

Task<WithText<Frame>> answer_about_stored_files(Frame request, std::string text, RpcStream& asker,
                                                TaskGroup& background) {
  const std::string_view kind = request.kind;
  if (kind == ListResults::kind) {
    const std::function<WithText<Frame>()> list = [request] {
      WithText<ResultFolders> listing = list_results(unpack<ListResults>(request));
      return WithText<Frame>{pack(listing.message), std::move(listing.text)};
    };
    co_return co_await within(30min, on_a_thread(list));
  }
  if (kind == ReadContent::kind) {
    co_await send_content(asker, unpack<ReadContent>(request).job_id, decode_files(text));
  } else if (kind == ReadFiles::kind) {
    co_await send_whole_files(asker, decode_files(text));
  } else if (kind == StoreManifest::kind) {
    co_await store_manifest(unpack<StoreManifest>(request).job_id, std::move(text));
  } else if (kind == PullContent::kind) {
    co_await pull_from_peer(unpack<PullContent>(request), decode_files(text));
  } else if (kind == DownloadContent::kind) {
    co_await download_content(unpack<DownloadContent>(request));
  } else {
    co_return answer_at_once(request, text, background);
  }
  co_return WithText<Frame>{pack(Done{})};
}

}  // namespace clusterctl

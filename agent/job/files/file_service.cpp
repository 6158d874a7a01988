#include "agent/job/files/file_service.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "agent/job/files/restore.hpp"
#include "agent/job/files/store_requests.hpp"
#include "agent/link/tls.hpp"
#include "agent/store/code_store.hpp"
#include "agent/store/layout.hpp"
#include "agent/store/output_store.hpp"
#include "common/async/sockets.hpp"
#include "common/generations/mirror.hpp"
#include "common/os/self.hpp"
#include "common/text/printable.hpp"

namespace clusterctl {
namespace {

// A restore moves away what the job's first host does not have.
void require_folder_of_its_own(const std::string& path) {
  const std::string folder = real_path(path);
  if (folder != "/" && !(real_path(home_folder()) + "/").starts_with(folder + "/") &&
      !is_open_to_all(folder)) {
    return;
  }
  throw Error(format_text("--sync: {} holds more than a job's files", path),
              "name a folder inside it, which only this job writes to");
}

// One export goes by many names in mount tables. Whoever comes first names the folder instead.
std::string identity_of(const std::string& mark) {
  std::error_code error;
  std::filesystem::create_symlink(to_hex(random_bytes(8)), mark, error);
  const std::string identity = std::filesystem::read_symlink(mark, error);
  return error ? to_hex(random_bytes(8)) : identity;
}

bool is_among(const std::vector<int>& places, int place) {
  return std::ranges::count(places, place) > 0;
}

}  // namespace

FileService::FileService(const StartRunner& start)
    : start_(start),
      job_folder_(make_job_folder(start.job.id)),
      store_(GenerationStore::of_job(start.job.id)) {
  Fd socket = listen_tcp(start.host.address);
  port_ = Endpoint::local_end_of(socket.get()).port();
  tasks_.spawn(serve_connections(std::move(socket), std::bind_front(&FileService::serve, this)));
}

FileService::~FileService() {
  for (const auto& mark : own_marks_) ::unlink(mark.c_str());
}

Task<> FileService::serve(Fd socket) {
  const auto caller = co_await open_rpc_stream(std::make_unique<FdStream>(std::move(socket)),
                                               TlsRole::server, start_.secret);
  while (true) {
    Frame request = co_await caller->receive();
    std::string text = co_await receive_text(*caller);
    try {
      const WithText<Frame> reply = co_await answer(std::move(request), std::move(text), *caller);
      caller->send(reply.message);
      co_await send_text(*caller, reply.text);
    } catch (const Error& error) {
      caller->send(pack(RpcError{printable(error.what()), error.fix()}));
    } catch (const std::exception& error) {
      caller->send(pack(RpcError{printable(error.what()), ""}));
    }
  }
}

Task<WithText<Frame>> FileService::answer(Frame request, std::string text, RpcStream& caller) {
  const std::string kind = request.kind;
  if (kind == ReadContent::kind || kind == ReadManifest::kind || kind == ListGenerations::kind ||
      kind == MarkDelivered::kind) {
    co_return co_await answer_about_stored_files(std::move(request), std::move(text), caller,
                                                 tasks_);
  }
  if (kind == UploadFiles::kind) {
    co_await upload(decode_files(text));
    co_return WithText<Frame>{pack(Done{})};
  }
  const auto turn = co_await turn_.acquire();
  co_return co_await answer_in_turn(std::move(request), std::move(text));
}

Task<WithText<Frame>> FileService::answer_in_turn(Frame request, std::string text) {
  const std::string_view kind = request.kind;
  WithText<Frame> reply{pack(Done{})};
  if (kind == OpenFolders::kind) {
    reply.message = pack(co_await open_folders());
  } else if (kind == TrackFolders::kind) {
    co_await track(unpack<TrackFolders>(request));
    reply.message = pack(store_.describe());
  } else if (kind == AskActivity::kind) {
    co_await tracker().catch_up();
    reply.message = pack(tracker().activity());
  } else if (kind == CaptureChanges::kind) {
    reply.text = co_await capture();
    reply.message = pack(CapturedChanges{capture_.is_whole});
  } else if (kind == StageGeneration::kind) {
    reply.message = pack(co_await stage(unpack<StageGeneration>(request), std::move(text)));
  } else if (kind == RestoreFiles::kind) {
    reply.message = pack(co_await restore(unpack<RestoreFiles>(request)));
  } else if (kind == CommitGeneration::kind) {
    co_await commit(unpack<CommitGeneration>(request));
  } else if (kind == KeepGenerations::kind) {
    co_await keep(unpack<KeepGenerations>(request).generations);
  } else {
    co_await set_closed(unpack<SetClosed>(request).is_closed);
  }
  co_return reply;
}

Tracker& FileService::tracker() const {
  if (!tracker_) throw Error("this host tracks none of the job's folders");
  return *tracker_;
}

Task<FolderIdentities> FileService::open_folders() {
  const Job& job = start_.job;
  const std::function<void()> unpack_code = [id = job.id, hash = job.request.snapshot] {
    unpack_snapshot(id, hash);
  };
  if (!job.request.snapshot.empty() && !tracker_) co_await await_disk(0, unpack_code);
  FolderIdentities identities;
  const JobFolders folders(job.id, job.request);
  for (const auto& [name, path] : folders.paths()) {
    if (!make_private_folders(path))
      throw_errno("cannot make " + path, "check the path on that host");
    std::string mark = parent_folder(path) + "/.clusterctl-identity";
    if (name.starts_with("sync-")) {
      require_folder_of_its_own(path);
      mark = own_marks_.emplace_back(format_text("{}/.clusterctl-identity-{}", path, job.id));
    }
    identities.by_folder[name] = job.request.runs_trainer() ? "" : identity_of(mark);
  }
  co_return identities;
}

Task<> FileService::track(TrackFolders request) {
  if (request != tracked_ || !tracker_) {
    tracker_.reset();
    capture_ = {};
    tracked_ = std::move(request);
    if (tracked_.folders.empty()) co_return;
    store_ = GenerationStore(job_folder_, tracked_.has_own_store);
    make_private_folders(store_.folder());
    // Content that no manifest has may not have reached the disk.
    co_await keep(store_.describe().generations);
    JobFolders folders(start_.job.id, start_.job.request);
    folders.keep_only(tracked_.folders);
    tracker_ = std::make_unique<Tracker>(std::move(folders), tracked_.shared,
                                         store_.read_index().value_or(""));
  }
  co_await tracker_->catch_up(true);
}

Task<std::string> FileService::capture() {
  co_await tracker().catch_up(true);
  capture_ = co_await capture_changes(tracker(), store_.content(), std::move(capture_));
  std::ranges::move(std::exchange(capture_.stored, {}), std::back_inserter(unsynced_content_));
  co_return capture_.encode_changes();
}

Task<> FileService::pull_from(ContentSource source, FileVersions files) {
  const auto peer = co_await call_member(source.address, source.port, start_.secret);
  const ContentStore store = store_.content();
  co_await pull_content(*peer, start_.job.id, files, store, unsynced_content_);
}

Task<std::string> FileService::pull(FileVersions& lacking, std::vector<ContentSource> sources) {
  const ContentStore store = store_.content();
  const auto drop_present = [&] {
    std::erase_if(lacking, [&](auto& file) { return store.has(file); });
  };
  drop_present();
  std::string problem;
  try {
    store.require_room(total_bytes(store.lacking(lacking)));
  } catch (const Error& error) {
    co_return format_text("{}; {}", error.what(), error.fix());
  }
  for (const ContentSource& source : sources) {
    FileVersions wanted;
    std::ranges::copy_if(lacking, std::back_inserter(wanted), [&](const FileVersion& file) {
      return source.place == any_place || source.place == file.place;
    });
    if (wanted.empty()) continue;
    try {
      co_await pull_from(source, store.lacking(std::move(wanted)));
    } catch (const Error& error) {
      problem = format_text("copying from {}: {}", source.address, error.what());
    }
    drop_present();
  }
  if (lacking.empty()) co_return "";
  co_return problem.empty() ? "no host that answers has " + printable(lacking[0].name) : problem;
}

Task<> FileService::sync(Strings& paths) {
  const std::function<void()> work = [batch = paths] { sync_files(batch); };
  if (!paths.empty()) co_await await_disk(0, work);
  paths = {};
}

Task<Staged> FileService::stage(StageGeneration request, std::string files) {
  staged_ = std::move(files);
  places_ = request.places;
  const ContentStore store = store_.content();
  FileVersions lacking;
  visit_records(staged_, 0, [&](FileVersion file, auto /*more*/) {
    if (is_among(places_, file.place) && !store.has(file)) lacking.push_back(std::move(file));
  });
  Staged staged{.whole_places = places_};
  staged.problem = co_await pull(lacking, request.sources);
  for (const FileVersion& file : lacking) std::erase(staged.whole_places, file.place);
  co_await sync(unsynced_content_);
  co_return staged;
}

Task<Restored> FileService::restore(RestoreFiles request) {
  co_await tracker().catch_up(true);
  const std::optional<GenerationInfo> on_disk = store_.describe().on_disk;
  const bool is_abandoned = on_disk && on_disk->attempt < request.generation.forced_attempt;
  const auto plan = std::make_shared<RestorePlan>(plan_restore(
      tracker(), files_for_place(decode_files(staged_), request.place), request, is_abandoned));
  FileVersions lacking = plan->to_copy;
  lacking.insert(lacking.end(), plan->to_compare.begin(), plan->to_compare.end());
  const int64_t bytes = total_bytes(lacking);
  const std::string problem = co_await pull(lacking, request.sources);
  if (!problem.empty()) throw Error(problem);
  co_await sync(unsynced_content_);

  const std::function<void()> work =
      [plan, folders = tracker().folders(), store = store_.content(), job = start_.job,
       aside = run_name(set_aside_folder(job_folder_), request.generation.attempt)] {
        apply_restore(*plan, folders, store, aside);
        // The job may have changed a file of its code.
        if (!plan->to_set_aside.empty() && folders.paths().contains(std::string(workdir_name))) {
          unpack_again(job.id);
        }
      };
  co_await await_disk(bytes, work);
  capture_ = {};
  co_await tracker().start_over(std::move(plan->known), !plan->changes_nothing());
  Restored restored{std::ssize(plan->to_set_aside)};
  if (restored.set_aside > 0) restored.example = printable(plan->to_set_aside[0]);
  co_return restored;
}

Task<> FileService::commit(CommitGeneration request) {
  const GenerationInfo generation = request.generation;
  const std::function<void()> write_manifest =
      [store = store_, generation,
       records = std::make_shared<std::string>(std::exchange(staged_, {}))] {
        store.write_manifest(generation, *records);
      };
  co_await await_disk(0, write_manifest);
  if (request.has_captured) {
    for (const CapturedFile& file : capture_.files) {
      unsynced_files_.push_back(tracker().folders().path_of(file.change.file.name));
    }
    // Past a few, whole filesystems are synced anyway, and each folder stands for its own.
    constexpr size_t max_remembered = 1000;
    if (unsynced_files_.size() > max_remembered) {
      unsynced_files_.resize(max_remembered);
      for (const auto& [name, path] : tracker().folders().paths()) {
        unsynced_files_.push_back(path + "/.");
      }
    }
    tracker().commit(capture_.files, capture_.folder_changes.size());
    capture_ = {};
  }
  const std::function<void()> write_index =
      [store = store_, generation,
       records = std::make_shared<std::string>(tracker().encode_index())] {
        store.write_index(generation, *records);
      };
  co_await await_disk(0, write_index);
}

Task<> FileService::keep(std::vector<GenerationInfo> generations) {
  const std::function<void()> work = [store = store_, generations, places = places_] {
    std::set<ContentHash> kept;
    const std::vector<GenerationInfo> all = store.describe().generations;
    // A host that missed the newest needs all that it has.
    const bool has_newest =
        !all.empty() && !generations.empty() && all[0].id() == generations[0].id();
    for (const GenerationInfo& stored : all) {
      const auto wanted = std::ranges::find(generations, stored.id(), &GenerationInfo::id);
      if (has_newest && wanted == generations.end()) {
        store.remove_manifest(stored);
        continue;
      }
      const std::string manifest = store.read_manifest(stored);
      std::string_view records = manifest;
      take_manifest_head(records);
      const bool keeps_all = places.empty() || !has_newest || wanted != generations.begin();
      visit_records(records, 0, [&](const FileVersion& file, auto /*more*/) {
        if (keeps_all || is_among(places, file.place)) kept.insert(file.hash);
      });
    }
    store.content().keep_only(kept);
  };
  co_await await_disk(0, work);
}

// Once closed, a file that differs from the index passes for the user's own edit.
Task<> FileService::set_closed(bool is_closed) {
  if (is_closed) co_await sync(unsynced_files_);
  const std::function<void()> work = [store = store_, is_closed] { store.set_closed(is_closed); };
  co_await await_disk(0, work);
}

Task<> FileService::upload(FileVersions files) {
  const auto turn = co_await uploads_.acquire();
  const Job& job = start_.job;
  const Strings scratch = {job_folder_};
  const Mirror mirror(output_of(job), aws_settings(job.request, start_.secrets), scratch);
  co_await mirror.put(store_.content(), std::move(files));
}

}  // namespace clusterctl

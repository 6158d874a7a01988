#include "agent/job/runner/managed_runner.hpp"

#include <csignal>

#include "agent/container/container.hpp"
#include "agent/container/image_folder.hpp"
#include "agent/job/files/file_service.hpp"
#include "agent/job/runner/descendants.hpp"
#include "agent/job/runner/host_service.hpp"
#include "agent/job/runner/ml_folder.hpp"
#include "agent/link/local_socket.hpp"
#include "agent/store/code_store.hpp"
#include "common/async/thread.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

// A job is bounded by its runner's heartbeats instead.
constexpr Duration max_job = 24h * 365 * 10;

Task<> start_and_serve(const StartRunner& start, ChannelFolders& channels, AsyncFd& listener,
                       MessageStream& starter) {
  {
    const auto runner = co_await accept_own_user(listener);
    runner->send(start);
    if (auto answer = co_await runner->receive()) starter.send(std::move(*answer));
  }
  HostService service(start, channels);
  co_await service.serve(listener);
}

// Gives the job its own copy of the code, and has its ranks start there.
Task<> place_code(StartRunner& start, const Engine& engine, ContainerRequest& container_request) {
  const JobRequest& request = start.job.request;
  if (request.runs_trainer()) co_return;
  if (request.snapshot.empty()) {
    const std::string folder =
        co_await copy_image_folder(start.job.id, start.host.folder, engine, container_request);
    if (folder != start.host.folder) start.image_folder = std::exchange(start.host.folder, folder);
    co_return;
  }
  const std::function<std::string()> unpack_code = [id = start.job.id, hash = request.snapshot] {
    return unpack_snapshot(id, hash);
  };
  start.host.folder = co_await on_a_thread(unpack_code);
  if (request.sagemaker) start.host.folder = format_text("{}/code", sagemaker_root);
}

Task<> run_managed_runner(StartRunner start, TempDirs temp_dirs, MessageStream& starter) {
  const JobRequest& request = start.job.request;
  temp_dirs.service =
      format_text("clusterctl/job/{}/service/{}", start.job.id, to_hex(random_bytes(8)));
  const auto listener = claim_name(temp_dirs.service);
  ChannelFolders channels(start);
  ContainerRequest container_request = container_request_of(request);
  if (request.has_ml_folder()) {
    const std::vector<Mount> parts = make_ml_folder(start, temp_dirs, channels.mounts());
    container_request.mounts.insert(container_request.mounts.end(), parts.begin(), parts.end());
  } else if (!channels.mounts().empty()) {
    start.data_folder = channels.mounts().front().source;
    container_request.mounts.push_back({start.data_folder, start.data_folder, true});
  }
  std::optional<Engine> engine;
  if (!request.image.empty()) {
    engine = co_await find_engine();
    co_await place_code(start, *engine, container_request);
  }
  std::optional<FileService> files;
  if (start.job.has_generations) start.files_port = files.emplace(start).port();
  TaskGroup service;
  service.spawn(start_and_serve(start, channels, *listener, starter));

  Strings role = {"runner", start.job.id, temp_dirs.files, temp_dirs.shared_memory,
                  temp_dirs.service};
  if (!engine) {
    role.insert(role.begin(), own_program_path());
    Child runner({.arguments = role, .outlives_us = true});
    const ExitStatus status = co_await runner.wait();
    if (!status.ok()) throw Error("its runner " + status.describe());
    co_return;
  }
  container_request.with_gpus = !start.host.gpu_uuids.empty();
  for (const auto& folder : {temp_dirs.files, temp_dirs.shared_memory}) {
    if (!folder.starts_with("/dev/shm/")) container_request.mounts.push_back({folder, folder});
  }
  const std::vector<Mount> own = job_mounts(start.job.id);
  container_request.mounts.insert(container_request.mounts.end(), own.begin(), own.end());
  Container container(*engine, container_request, start.job.id, std::move(role));
  co_await container.run(max_job);
}

}  // namespace

Task<> run_host_service(Fd starter, TempDirs temp_dirs) {
  adopt_orphans();
  // At a shutdown the runner gets these too, and must end first.
  const SignalHandler ignored({SIGTERM, SIGINT, SIGHUP}, [] {});
  MessageStream channel(std::move(starter));
  StartRunner start = co_await within(10s, channel.expect<StartRunner>());
  try {
    co_await race(run_managed_runner(std::move(start), std::move(temp_dirs), channel),
                  await_fatal_failure());
  } catch (const Error& error) {
    // Once the runner has answered, nobody hears this, and the supervisor tells.
    channel.send(RpcError{error.what(), error.fix()});
  }
  co_await outlive_descendants(SIGKILL, 5s);
  try {
    co_await within(10s, channel.flush());
  } catch (const Error&) {
    co_return;
  }
}

}  // namespace clusterctl

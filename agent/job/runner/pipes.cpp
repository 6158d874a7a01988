#include "agent/job/runner/pipes.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "agent/job/runner/ml_folder.hpp"
#include "agent/link/host_calls.hpp"

namespace clusterctl {
namespace {

constexpr int fifo_bytes = 1 << 20;

void make_fifo(const std::string& path) {
  if (::mkfifo(path.c_str(), 0600) != 0) throw_errno("cannot make " + path);
}

// The kernel tells a writer of no reader but by blocking it.
Task<Fd> await_reader(std::string path) {
  while (true) {
    Fd fifo(::open(path.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
    if (fifo) {
      ::fcntl(fifo.get(), F_SETPIPE_SZ, fifo_bytes);
      co_return fifo;
    }
    if (errno != ENXIO) throw_errno("cannot open " + path);
    co_await sleep_for(25ms);
  }
}

}  // namespace

Pipes::Pipes(const SlotContext& slot)
    : slot_(slot), folder_(ml_folder(slot.job.request, slot.temp_dirs) + "/input/data") {
  for (const auto& name : list_folder(folder_)) {
    const std::string path = folder_ + "/" + name;
    if (std::filesystem::is_fifo(path)) ::unlink(path.c_str());  // An earlier attempt's.
  }
  for (const DataChannel& channel : slot.job.request.channels) {
    if (!channel.is_piped) continue;
    make_fifo(fifo_path(channel.name, 0));
    feeders_.spawn(feed(channel.name));
  }
}

std::string Pipes::fifo_path(const std::string& name, int64_t epoch) const {
  return format_text("{}/{}_{}", folder_, name, epoch);
}

Task<> Pipes::feed(std::string name) {
  std::optional<FdStream> fifo;
  try {
    for (int64_t epoch = 0;; ++epoch) {
      fifo.emplace(co_await await_reader(fifo_path(name, epoch)));
      make_fifo(fifo_path(name, epoch + 1));
      co_await pour(name, *fifo);
      // First, so that whoever opens it again gets an error, and does not wait for ever.
      ::unlink(fifo_path(name, epoch).c_str());
      fifo.reset();
    }
  } catch (const Error& error) {
    slot_.report({.event_type = EventType::host_failed,
                  .cause = {.message = format_text("channel {}: {}", name, error.what()),
                            .fix = error.fix()}});
  }
  // The FIFO stays open, or its reader would take the failure for the end of the data.
  Event never;
  co_await never.wait();
}

Task<> Pipes::pour(std::string name, Stream& fifo) {
  const auto service = call_host(slot_.temp_dirs.service);
  service->send(StreamChannel{std::move(name), slot_.shard()});
  while (true) {
    ChannelBytes piece = co_await service->expect<ChannelBytes>();
    if (piece.attachment.empty()) co_return;
    try {
      co_await fifo.write(std::move(piece.attachment));
    } catch (const Error&) {
      co_return;  // The reader has had enough.
    }
  }
}

}  // namespace clusterctl

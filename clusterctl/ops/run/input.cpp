#include "clusterctl/ops/run/input.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "common/os/files.hpp"
#include "common/os/portable.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

constexpr int64_t piece_bytes = int64_t{1} << 20;

}  // namespace

SharedInput::SharedInput() {
  const TemporaryFolder folder(
      {variable("TMPDIR").empty() ? "/var/tmp" : variable("TMPDIR"), "/tmp"});
  kept_ = Fd(::open((folder.path() + "/input").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!kept_) throw_errno("cannot make a file in " + folder.path());
}

Task<std::string> SharedInput::read(int64_t offset) {
  while (offset >= size_ && !has_ended_) {
    if (reader_.idle()) reader_.spawn(read_more());
    co_await reader_.join();
  }
  co_return read_range(kept_, offset, std::min(piece_bytes, size_ - offset));
}

// On a thread, because the loop cannot watch a file, and must not change a terminal's mode.
Task<std::string> read_standard_input() {
  const auto piece = std::make_shared<std::string>(piece_bytes, '\0');
  const std::function<void()> work = [piece] {
    const ssize_t got =
        uninterrupted([&] { return ::read(STDIN_FILENO, piece->data(), piece->size()); });
    piece->resize(std::max<ssize_t>(0, got));
  };
  co_await run_blocking(work);
  co_return std::move(*piece);
}

Task<> SharedInput::read_more() {
  const std::string piece = co_await read_standard_input();
  if (!write_all(kept_.get(), piece)) {
    throw_errno("cannot keep the input", "set TMPDIR to a folder with room, or use push");
  }
  size_ += std::ssize(piece);
  has_ended_ = piece.empty();
}

}  // namespace clusterctl

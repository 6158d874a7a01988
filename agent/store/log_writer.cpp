#include "agent/store/log_writer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "common/async/stream.hpp"
#include "common/os/self.hpp"
#include "common/wire/log_line.hpp"

namespace clusterctl {

LogWriter::LogWriter(const std::string& path)
    : file_(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)) {
  if (!file_) throw_errno("cannot write " + path, "free some space there, or mend its permissions");
}

Fd LogWriter::open_pipe() {
  FdPair pipe = make_pipe();
  copier_.spawn(race(copy_from(std::move(pipe.ours)), flush_when_idle()));
  return std::move(pipe.theirs);
}

Task<> LogWriter::catch_up() {
  co_await copier_.join(after(500ms));
  append(splitter_.flush());
}

void LogWriter::note(const std::string& line) {
  append({line});
}

Task<> LogWriter::copy_from(Fd pipe) {
  FdStream output(std::move(pipe));
  while (true) {
    const std::string bytes = co_await output.read();
    if (bytes.empty()) break;
    last_output_ = Clock::now();
    append(splitter_.feed(bytes, wall_clock_us()));
  }
  append(splitter_.flush());
}

// "Loading..." without a line end is often the last thing that a stuck program says.
Task<> LogWriter::flush_when_idle() {
  constexpr Duration idle = 2s;
  while (true) {
    co_await sleep_for(idle);
    if (Clock::now() - last_output_ >= idle) append(splitter_.flush());
  }
}

void LogWriter::append(const Strings& lines) {
  if (lines.empty()) return;
  constexpr std::string_view error_mark = "error: ";
  constexpr std::string_view fix_mark = "fix: ";
  const int64_t now_us = wall_clock_us();
  std::string bytes;
  if (lost_lines_ > 0) {
    bytes = encode_log_line(now_us, compose("clusterctl: {} of output did not fit on the disk",
                                            counted(lost_lines_, "line")));
  }
  for (const auto& line : lines) {
    bytes += encode_log_line(now_us, line);
    if (line.starts_with(error_mark)) error_ = last_line(line.substr(error_mark.size()));
    if (line.starts_with(fix_mark)) fix_ = last_line(line.substr(fix_mark.size()));
    // Open MPI frames its messages with dashes.
    if (line.find_first_not_of("- \t") != std::string::npos) last_line_ = last_line(line);
  }
  const off_t size = ::lseek(file_.get(), 0, SEEK_END);
  if (write_all(file_.get(), bytes)) {
    lost_lines_ = 0;
  } else {
    // Take a partial write back, so that the file holds only whole lines.
    std::ignore = ::ftruncate(file_.get(), size);
    lost_lines_ += std::ssize(lines);
  }
}

}  // namespace clusterctl

#include "agent/store/log_writer.hpp"

#include "common/async/stream.hpp"
#include "common/os/self.hpp"
#include "common/text/printable.hpp"

namespace clusterctl {
namespace {

constexpr size_t most_recent_lines = 200;
constexpr size_t longest_recent_line = 500;
// An error that was printed longer than this before the last line was survived.
constexpr int64_t recent_us = 60'000'000;

}  // namespace

LogWriter::LogWriter(const std::string& path, int64_t cap_mib, const Variables& secrets)
    : file_(path, cap_mib << 20), redactor_(secrets) {}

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
    append(splitter_.feed(redactor_.feed(bytes), wall_clock_us()));
  }
  append(splitter_.feed(redactor_.flush(), wall_clock_us()));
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
  const int64_t now_us = wall_clock_us();
  std::string bytes;
  if (lost_lines_ > 0) {
    bytes = encode_log_line(now_us, compose("clusterctl: {} of output did not fit on the disk",
                                            counted(lost_lines_, "line")));
  }
  for (const auto& line : lines) {
    if (!muted_.empty() && contains(line, muted_)) continue;
    bytes += encode_log_line(now_us, line);
    remember(now_us, line);
  }
  lost_lines_ = file_.append(bytes) ? 0 : lost_lines_ + std::ssize(lines);
}

void LogWriter::remember(int64_t now_us, std::string_view line) {
  line = line.substr(0, longest_recent_line);
  if (recent_.empty() || recent_.back().text != line) ++new_lines_;
  if (recent_.size() == most_recent_lines) recent_.pop_front();
  recent_.push_back({now_us, std::string(line)});
}

Strings LogWriter::last_lines() const {
  Strings lines;
  for (const LogLine& line : recent_) {
    if (recent_.back().time_us - line.time_us <= recent_us) lines.push_back(printable(line.text));
  }
  return lines;
}

}  // namespace clusterctl

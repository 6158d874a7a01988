#include "agent/store/log_writer.hpp"

#include "common/async/stream.hpp"
#include "common/os/self.hpp"
#include "common/text/printable.hpp"

namespace clusterctl {
namespace {

constexpr size_t max_recent_lines = 1000;
constexpr size_t max_recent_line = 500;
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
  append(splitter_.flush(), wall_clock_us());
}

void LogWriter::note(const std::string& line) {
  append({line}, wall_clock_us());
}

Task<> LogWriter::copy_from(Fd pipe) {
  FdStream output(std::move(pipe));
  while (true) {
    const std::string bytes = co_await output.read();
    if (bytes.empty()) break;
    last_output_ = Clock::now();
    const int64_t now_us = wall_clock_us();
    append(splitter_.feed(redactor_.feed(bytes), now_us), now_us);
    if (line_began_us_ == 0 && !bytes.ends_with('\n')) line_began_us_ = now_us;
  }
  append(splitter_.feed(redactor_.flush(), wall_clock_us()), wall_clock_us());
  append(splitter_.flush(), wall_clock_us());
}

// "Loading..." without a line end is often the last thing that a stuck program says.
Task<> LogWriter::flush_when_idle() {
  constexpr Duration idle = 2s;
  while (true) {
    co_await sleep_for(idle);
    if (Clock::now() - last_output_ >= idle) append(splitter_.flush(), wall_clock_us());
  }
}

void LogWriter::append(const Strings& lines, int64_t now_us) {
  if (lines.empty()) return;
  std::string bytes;
  if (lost_lines_ > 0) {
    bytes = encode_log_line(now_us, format_text("clusterctl: {} of output did not fit on the disk",
                                                counted(lost_lines_, "line")));
  }
  for (const auto& line : lines) {
    if (!muted_.empty() && contains(line, muted_)) continue;
    bytes += encode_log_line(now_us, line);
    remember(now_us, line);
  }
  lost_lines_ = file_.append(bytes) ? 0 : lost_lines_ + std::ssize(lines);
  if (!watcher_) return;
  for (const auto& line : lines) watcher_(line);
}

void LogWriter::remember(int64_t now_us, std::string_view line) {
  line = line.substr(0, max_recent_line);
  const int64_t began_us = line_began_us_ != 0 ? std::exchange(line_began_us_, 0) : now_us;
  if (line.starts_with(erase_line)) return;
  if (recent_.empty() || recent_.back().text != line) ++new_lines_;
  if (recent_.size() == max_recent_lines) recent_.pop_front();
  recent_.push_back({began_us, now_us, std::string(line)});
}

OutputLines LogWriter::last_lines() const {
  OutputLines lines;
  for (const OutputLine& line : recent_) {
    if (recent_.back().ended_us - line.ended_us <= recent_us)
      lines.push_back({line.began_us, line.ended_us, printable(line.text)});
  }
  return lines;
}

}  // namespace clusterctl

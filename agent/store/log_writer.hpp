#pragma once

#include <functional>

#include "agent/job/diagnostics/output_line.hpp"
#include "agent/store/log_file.hpp"
#include "agent/store/redactor.hpp"
#include "common/async/group.hpp"
#include "common/wire/line_splitter.hpp"
#include "common/wire/log_line.hpp"

namespace clusterctl {

// Hides secrets in a program's output, stamps it and appends it to a log file. A full disk loses
// lines, which the log then says, and never stalls or ends the program.
class LogWriter {
public:
  LogWriter(const std::string& path, int64_t cap_mib, const Variables& secrets);

  // Starts copying, and returns the end that the program should write to.
  Fd open_pipe();
  // Waits briefly for output that an ended program left in the pipe.
  Task<> catch_up();
  void note(const std::string& line);
  // From now on, this hears of each line once it is stored.
  void watch(std::function<void(std::string_view)> watcher) { watcher_ = std::move(watcher); }
  // From now on, lines that hold this text are dropped.
  void mute(std::string text) { muted_ = std::move(text); }

  // The program's last lines, shortened, without those that came long before the very last.
  OutputLines last_lines() const;
  // A line that only repeats the one before it does not count, and neither does an animation.
  int64_t new_lines() const { return new_lines_; }
  int64_t dropped_bytes() const { return file_.dropped_bytes(); }

private:
  Task<> copy_from(Fd pipe);
  Task<> flush_when_idle();
  void append(const Strings& lines, int64_t now_us);
  void remember(int64_t now_us, std::string_view line);

  LogFile file_;
  Redactor redactor_;
  LineSplitter splitter_;
  std::string muted_;
  std::function<void(std::string_view)> watcher_;
  Deadline last_output_;
  int64_t lost_lines_ = 0;
  int64_t new_lines_ = 0;
  int64_t line_began_us_ = 0;  // Of the one that has no end yet, if there is one.
  std::deque<OutputLine> recent_;
  TaskGroup copier_{TaskGroup::Failure::fatal};
};

}  // namespace clusterctl

#pragma once

#include "agent/store/line_splitter.hpp"
#include "common/async/group.hpp"

namespace clusterctl {

// Stamps a program's output and appends it to a log file. A full disk loses lines, which the log
// then says, and never stalls or ends the program.
class LogWriter {
public:
  explicit LogWriter(const std::string& path);

  // Starts copying, and returns the end that the program should write to.
  Fd open_pipe();
  // Waits briefly for output that an ended program left in the pipe.
  Task<> catch_up();
  void note(const std::string& line);

  // The program's last "error: " line with the "fix: " after it, or else its last line.
  const std::string& error() const { return error_.empty() ? last_line_ : error_; }
  const std::string& fix() const { return fix_; }

private:
  Task<> copy_from(Fd pipe);
  Task<> flush_when_idle();
  void append(const Strings& lines);

  Fd file_;
  LineSplitter splitter_;
  Deadline last_output_;
  int64_t lost_lines_ = 0;
  std::string last_line_;
  std::string error_;
  std::string fix_;
  TaskGroup copier_;
};

}  // namespace clusterctl

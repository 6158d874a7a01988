// Reads the tracebacks in a program's output by their structure.
#pragma once

#include "agent/job/diagnostics/output_line.hpp"

namespace clusterctl {

struct PythonException {
  Strings message;                // From the line with its type on.
  bool is_from_previous = false;  // `raise ... from`, rather than a failure in a handler.
};

// One traceback, with those that Python has printed as its causes.
struct Traceback {
  std::vector<PythonException> chain;  // The one that was raised last comes last.
  std::string worker;                  // Where a library says that it was first raised.
  std::optional<int> rank;             // From PyTorch's tag before each line.
  std::vector<size_t> lines;           // Its own among the output, in order.
  bool reached_the_top = false;        // Its outermost frame is the program's.
  bool is_of_side_task = false;        // Of a thread, a destructor or a handler at exit.
  bool is_in_a_warning = false;        // It was written together with one, as `logging` does.
};

// Removes the tags that PyTorch and torchrun put before a line, such as "[rank3]: ".
std::string without_tags(std::string_view line);

// Whether a library or a launcher writes such lines, whatever the program does.
bool is_routine_line(std::string_view line);

// In the order of their last lines.
std::vector<Traceback> find_tracebacks(const OutputLines& lines);

}  // namespace clusterctl

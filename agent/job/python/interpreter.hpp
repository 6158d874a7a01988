// Reads a running CPython's stacks from its memory. That neither stops it nor needs its help, so it
// works in a deadlock too. At ptrace_scope 1, only an ancestor of the process may do so.
#pragma once

#include <sys/types.h>

#include "common/model/stack_group.hpp"
#include "common/os/fd.hpp"

namespace clusterctl {

// Where the members are in CPython's own structs, which change with each minor version.
struct PythonLayout {
  uint64_t first_interpreter;
  uint64_t next_interpreter;
  uint64_t first_thread;
  uint64_t next_thread;
  uint64_t thread_frame;
  uint64_t frame_caller;
  uint64_t frame_code;
  uint64_t frame_instruction;
  uint64_t code_file;
  uint64_t code_name;
  uint64_t code_first_line;
  uint64_t code_line_table;
  uint64_t code_instructions;
};

class Interpreter {
public:
  // Nothing for another kind of program. Throws Error for a Python that cannot be read.
  static std::optional<Interpreter> of(pid_t pid);

  // The main thread first, and in each the innermost frame.
  std::vector<std::vector<StackFrame>> read_threads() const;
  // Of the main thread.
  std::optional<StackFrame> read_innermost_frame() const;

private:
  Interpreter(pid_t pid, int minor, uint64_t runtime, uint64_t code_type);

  std::string read(uint64_t address, uint64_t bytes) const;
  template <class Number = uint64_t>
  Number number_at(uint64_t address) const;
  std::string text_at(uint64_t object) const;
  std::vector<uint64_t> list_threads() const;
  uint64_t innermost_frame_of(uint64_t thread) const;
  std::optional<StackFrame> describe(uint64_t frame) const;
  std::vector<StackFrame> read_frames(uint64_t thread) const;

  Fd memory_;
  int minor_;
  uint64_t runtime_;
  uint64_t code_type_;
  PythonLayout layout_{};
};

}  // namespace clusterctl

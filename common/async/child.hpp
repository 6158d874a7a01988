#pragma once

#include "common/async/stream.hpp"
#include "common/os/spawn.hpp"

namespace clusterctl {

// A process that we started. Destroying this kills it, unless the command says that it outlives us.
// Once one exists, every child of this process is reaped, adopted ones too.
class Child {
public:
  explicit Child(const Command& command);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  Task<ExitStatus> wait();

private:
  static void reap_all();

  pid_t pid_ = 0;
  bool own_session_;
  bool outlives_us_;
  std::optional<ExitStatus> status_;
  Event ended_;
};

// The standard input and output of a child, as one stream.
class ChildStream : public Stream {
public:
  explicit ChildStream(Command command);

  Task<std::string> read() override;
  Task<> write(std::string bytes) override { return io_->write(std::move(bytes)); }
  std::string error_output() const override { return error_output_; }

private:
  std::optional<FdStream> io_;
  std::optional<Child> child_;
  std::string error_output_;
  TaskGroup collector_;
};

struct Captured {
  ExitStatus status;
  std::string output;
  std::string error_output;  // Its end.
};

// Runs a program to its end. At the limit it is killed and abandoned, and Timeout is thrown.
Task<Captured> capture(Command command, Duration limit);

}  // namespace clusterctl

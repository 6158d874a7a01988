#pragma once

#include "agent/evidence/last_words.hpp"
#include "agent/link/messages.hpp"
#include "agent/store/log_writer.hpp"
#include "common/async/child.hpp"
#include "common/model/pulse.hpp"

namespace clusterctl {

// One rank's process, its log and its progress file.
class Rank {
public:
  // Starts it, or throws Error. `folder` takes its log, and `scratch` its progress file.
  Rank(int number, Command command, const StartKeeper& start, const std::string& folder,
       const std::string& scratch);

  int number() const { return number_; }
  bool is_running() const { return is_running_; }
  Task<ExitStatus> wait();
  // Then takes in the last of its output.
  Task<LastWords> last_words();

  void add_to(Vitals& vitals) const;
  Survivor as_survivor() const;

private:
  std::optional<Pulse> read_pulse() const;

  int number_;
  const Signatures& signatures_;
  std::string progress_path_;
  LogWriter log_;
  std::optional<Child> child_;
  bool is_running_ = true;
};

}  // namespace clusterctl

#pragma once

#include <deque>

#include "common/async/group.hpp"
#include "common/model/job.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// Runs the user's --on-change command for each new state of a job, one at a time and in order.
class Notifier {
public:
  explicit Notifier(Variables secrets, JobState announced = JobState::starting)
      : secrets_(std::move(secrets)), announced_(announced) {}

  // What the command prints goes to a log in `folder`, unless that is empty.
  void announce(const Job& job, const JobStatus& status, const std::string& folder);
  Task<> finish();

private:
  struct Notice {
    std::string command;
    Variables variables;
    std::string log_path;
  };
  Task<> work();
  Task<> deliver(const Notice& notice);

  Variables secrets_;
  JobState announced_;
  std::deque<Notice> waiting_;
  TaskGroup worker_;
};

}  // namespace clusterctl

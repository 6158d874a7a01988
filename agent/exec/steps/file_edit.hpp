#pragma once

#include <functional>

#include "agent/exec/steps/step.hpp"
#include "common/os/ownership.hpp"

namespace clusterctl {

struct FileEdit {
  std::string path;  // A link is followed.
  // From the old content to the new. Nothing stands for a file that does not exist.
  std::function<std::optional<std::string>(const std::optional<std::string>&)> change;
  std::optional<int> mode;  // A file that exists keeps each of these two unless it is given.
  std::optional<Owner> owner;
  int new_file_mode = 0644;
};

// Replaces the file in one step, under a lock, since hosts that share it may edit it at once.
Task<StepResult> edit_file(const Step& step, FileEdit edit);

// Puts `line` in place of the last one that `matches`, or at the end, unless it is there already.
std::string with_line(std::string_view content, const std::string& line,
                      const std::function<bool(const std::string&)>& matches);
std::string without_lines(std::string_view content,
                          const std::function<bool(const std::string&)>& matches);

}  // namespace clusterctl

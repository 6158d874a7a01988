#pragma once

#include "clusterctl/ops/bootstrap/results.hpp"
#include "clusterctl/ops/bootstrap/source_cache.hpp"
#include "clusterctl/ops/playbook/playbook.hpp"

namespace clusterctl {

struct PlaySpec {
  Playbook playbook;
  std::optional<std::string> sudo_password;
  bool dry_run = false;
  int batch = 0;
  std::optional<int> max_failures;
  std::function<void(const std::string& host, const std::string& text)> on_note;
  std::function<void()> on_progress;  // A host has got through a step, or has stopped.
};

// Takes one host through the steps.
class HostExecutor {
public:
  HostExecutor(Fleet& fleet, size_t host, const PlaySpec& spec, SourceCache& source_cache);

  // Adds to `outcomes` as it goes. Throws Error at the first step that fails.
  Task<> play(std::vector<StepOutcome>& outcomes);
  std::unique_ptr<Session> take_session() { return std::move(session_); }

private:
  Task<> connect();
  Task<> take_role(const PlaybookStep& step);
  Task<StepOutcome> take_step(size_t index);
  Task<StepResult> apply(size_t index, ApplyStep request);
  Task<StepResult> copy(size_t index, ApplyStep request);
  Task<StepResult> install_runtime(size_t index, std::string kind);
  Task<StepResult> reboot(const PlaybookStep& step, ApplyStep request);
  Task<> await_new_boot(std::string old_boot);
  std::string local_file(const PlaybookStep& step, const std::string& field) const;
  void note(const std::string& text) const;

  Fleet& fleet_;
  size_t host_;
  const PlaySpec& spec_;
  SourceCache& source_cache_;
  std::unique_ptr<Session> session_;
  OsFacts os_facts_;
  Values values_;
  bool lacks_root_ = false;
};

}  // namespace clusterctl

#include "agent/ranks/rank.hpp"

#include <cstring>

#include "agent/evidence/activity.hpp"
#include "agent/store/layout.hpp"
#include "common/os/files.hpp"

namespace clusterctl {

Rank::Rank(int number, Command command, const StartKeeper& start, const std::string& folder,
           const std::string& scratch)
    : number_(number),
      signatures_(start.signatures),
      progress_path_(compose("{}/progress-{}", scratch, number)),
      log_(log_path(folder, number), start.job.request.log_cap_mib, start.secrets) {
  const Fd output = log_.open_pipe();
  command.output = command.errors = output.get();
  (*command.variables)[progress_variable] = progress_path_;
  child_.emplace(command);
}

Task<ExitStatus> Rank::wait() {
  const ExitStatus status = co_await child_->wait();
  is_running_ = false;
  co_return status;
}

Task<LastWords> Rank::last_words() {
  co_await log_.catch_up();
  co_return find_last_words(log_.last_lines(), signatures_);
}

std::optional<Pulse> Rank::read_pulse() const {
  const std::string bytes = read_file(progress_path_, sizeof(Pulse)).value_or("");
  if (bytes.size() != sizeof(Pulse)) return std::nullopt;
  Pulse pulse;
  std::memcpy(&pulse, bytes.data(), sizeof pulse);
  return pulse.mark == Pulse::format ? std::optional(pulse) : std::nullopt;
}

void Rank::add_to(Vitals& vitals) const {
  vitals.lines += log_.new_lines();
  vitals.touches += examine_file(progress_path_).modified_us / 1000;
  vitals.dropped_log_bytes += log_.dropped_bytes();
  if (const auto pulse = read_pulse()) {
    vitals.paces.push_back({number_, pulse->steps, pulse->own_seconds});
  }
}

Survivor Rank::as_survivor() const {
  Survivor survivor{.rank = number_,
                    .activity = activity_of(child_->pid()),
                    .lines = log_.new_lines(),
                    .words = find_last_words(log_.last_lines(), signatures_)};
  if (const auto pulse = read_pulse()) survivor.waits_for_peers = pulse->waits_for_peers > 0;
  return survivor;
}

}  // namespace clusterctl

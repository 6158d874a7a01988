#include "agent/store/checkpoint_age.hpp"

#include "agent/store/job_files.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {

std::optional<int64_t> age_of_checkpoint_ms(const Job& job) {
  if (!job.request.runs_trainer()) return std::nullopt;
  int64_t newest_us = 0;
  for (const JobFile& file : list_checkpoints(job.id, log_folder_of(job)).files) {
    if (file.kind == FileKind::weights)
      newest_us = std::max(newest_us, examine_file(file.path).modified_us);
  }
  if (newest_us == 0) return std::nullopt;
  return std::max<int64_t>(0, wall_clock_us() - newest_us) / 1000;
}

}  // namespace clusterctl

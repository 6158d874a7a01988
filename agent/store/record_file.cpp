#include "agent/store/record_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "agent/store/layout.hpp"
#include "common/os/files.hpp"
#include "common/text/error.hpp"
#include "common/wire/codec.hpp"

namespace clusterctl {

RecordFile::RecordFile(const Job& job, int index)
    : folder_(make_writer_folder(job, index)), record_{.job = job, .index = index} {
  if (!job.setbacks.empty() && job.setbacks.back().attempt + 1 == job.attempt) {
    record_.status.state = JobState::restarting;
  }
  const std::string text = Codec<JobRecord>::encode(record_) + "\n";
  replace_file(record_path(folder_), text);
  constexpr size_t room_for_a_cause = 32768;
  const Fd reserve(::open(reserve_path().c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  write_all(reserve.get(), std::string(text.size() + room_for_a_cause, '.'));
}

RecordFile::~RecordFile() {
  ::unlink(reserve_path().c_str());
}

void RecordFile::set_status(const JobStatus& status) {
  record_.status = status;
  if (has_ended(status.state)) ::unlink(reserve_path().c_str());
  try {
    replace_file(record_path(folder_), Codec<JobRecord>::encode(record_) + "\n");
  } catch (const Error&) {
    return;  // The other hosts' records still tell the job's state.
  }
}

}  // namespace clusterctl

#include "agent/store/record_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "agent/store/layout.hpp"
#include "common/os/files.hpp"
#include "common/os/portable.hpp"
#include "common/os/self.hpp"
#include "common/text/error.hpp"
#include "common/wire/codec.hpp"

namespace clusterctl {

namespace {

// A restart is no new start, so all of a process's records have the same.
const int64_t process_began_us = wall_clock_us();
const int64_t process_began_since_boot_us = since_boot_us();

// So that a job that is lost with its hosts can be aged from its end.
Task<> keep_touching(std::string path) {
  const std::function<void()> touch = [path] { ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0); };
  while (true) {
    co_await sleep_for(5s);
    co_await run_blocking(touch);
  }
}

}  // namespace

RecordFile::RecordFile(const Job& job, int index)
    : folder_(make_writer_folder(job, index)),
      record_{.job = job,
              .index = index,
              .began_us = process_began_us,
              .boot_id = boot_id(),
              .began_since_boot_us = process_began_since_boot_us} {
  if (!job.restart_history.empty() && job.restart_history.back().attempt + 1 == job.attempt) {
    record_.status.state = JobState::restarting;
  }
  const std::string text = Codec<JobRecord>::encode(record_) + "\n";
  replace_file(record_path(folder_), text);
  constexpr size_t room_for_a_cause = 32768;
  const Fd reserve(::open(reserve_path().c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  write_all(reserve.get(), std::string(text.size() + room_for_a_cause, '.'));
  touching_.spawn(keep_touching(record_path(folder_)));
}

RecordFile::~RecordFile() {
  ::unlink(reserve_path().c_str());
}

void RecordFile::set_status(const JobStatus& status) {
  record_.status = status;
  record_.written_since_boot_us = since_boot_us();
  if (has_ended(status.state)) ::unlink(reserve_path().c_str());
  try {
    replace_file(record_path(folder_), Codec<JobRecord>::encode(record_) + "\n");
  } catch (const Error&) {
    return;  // The other hosts' records still tell the job's state.
  }
}

}  // namespace clusterctl

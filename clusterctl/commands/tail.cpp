#include <algorithm>

#include "clusterctl/commands/commands.hpp"
#include "clusterctl/logs/sources.hpp"
#include "clusterctl/render/jobs.hpp"
#include "clusterctl/render/log_lines.hpp"

namespace clusterctl {

Task<int> run_tail(Fleet& fleet, const Flags& flags) {
  TailRequest request{
      .path = flags.file, .last_lines = flags.last_lines, .follow = !flags.no_follow};
  if (!flags.pattern.empty()) request.filter = compile_pattern(flags.pattern);
  const SourceFilter filter{flags.ranks, flags.only_hosts};
  if (flags.file.empty()) {
    const JobSearch search = co_await find_job(fleet, flags.job);
    const JobView& job = search.jobs.front();
    show_gaps(search);
    request.run = job.job.run();
    request.hosts = job_sources(job.job, job.places, filter);
    if (const auto absent = std::ranges::count(job.places, std::optional<size_t>()); absent > 0) {
      show_notice(
          compose("warning: the job also has {} outside this list", counted(absent, "host")));
    }
  } else {
    request.hosts = file_sources(fleet, filter);
  }
  const LineStyle style = flags.json         ? LineStyle::json
                          : flags.timestamps ? LineStyle::with_time
                                             : LineStyle::plain;
  const TailOutput output = print_lines_to(Console::results(), request, style);
  const bool complete = co_await tail(fleet, request, output);
  co_return complete ? exit_success : exit_failure;
}

}  // namespace clusterctl

#include "clusterctl/job/plan/risks.hpp"

#include <algorithm>

#include "clusterctl/health/rules/rules.hpp"
#include "clusterctl/remote/inventory/ranges.hpp"
#include "common/text/error.hpp"

namespace clusterctl {
namespace {

// Empty when no host ends.
std::string end_of(const Reports& reports) {
  Strings timed;
  Strings spot;
  int64_t left_s = INT64_MAX;
  for (const HostReport& report : reports) {
    const HostEnd& end = report.facts->end;
    if (end.is_spot) spot.push_back(report.name);
    if (end.left_s) timed.push_back(report.name);
    left_s = std::min(left_s, end.left_s.value_or(left_s));
  }
  Strings ends;
  if (!timed.empty()) {
    ends.push_back(format_text("the end time of {} is in {} h {} min", fold_names(timed),
                               left_s / 3600, left_s / 60 % 60));
  }
  if (!spot.empty())
    ends.push_back(format_text("EC2 may reclaim {} at any time", fold_names(spot)));
  return join(ends, ", and ");
}

}  // namespace

std::optional<Choice> require_lasting_results(const Placement& placement, const JobRequest& request,
                                              const std::string& relay_reason, bool detaches) {
  const std::string end = end_of(placement.reports);
  if (end.empty()) return std::nullopt;
  const bool has_results = !request.trainer_options.contains("--synthetic");
  const bool is_sent = !request.output.empty() && (relay_reason.empty() || !detaches);
  if (is_sent) return Choice{"ends", end, "the job is stopped in time to save and send its files"};
  if (!has_results || is_ignored(request.rules, "job.fleet_ends")) {
    return Choice{"ends", end,
                  "the job is stopped then, and what was not fetched is lost with the hosts"};
  }
  constexpr const char* or_accept = "; or accept that with --ignore job.fleet_ends";
  const std::string loss =
      format_text("the job's results would be lost with its hosts, since {}", end);
  if (request.output.empty()) {
    throw InputError(loss,
                     format_text("give it an --output, such as s3://bucket/jobs{}", or_accept));
  }
  throw InputError(
      format_text("{}\nwith --detach, nothing here would copy them to the --output ({})", loss,
                  relay_reason),
      format_text("leave --detach out, or use an --output in S3 that the hosts' --instance-profile "
                  "may write{}",
                  or_accept));
}

void require_one_reader_a_pipe(const Placement& placement, const JobRequest& request) {
  const auto piped = std::ranges::find(request.channels, true, &DataChannel::is_piped);
  const int most = std::ranges::max(placement.shares, {}, &Share::ranks).ranks;
  if (piped == request.channels.end() || most == 1 || is_ignored(request.rules, "job.shared_pipe"))
    return;
  throw InputError(
      format_text(
          "a host has one pipe of channel {} for its {} ranks, and ranks that read it together "
          "get its bytes mixed up",
          piped->name, most),
      "use File mode; or, if only one rank reads each pipe, add --ignore job.shared_pipe");
}

}  // namespace clusterctl

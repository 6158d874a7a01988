#include "clusterctl/cli/subcommand.hpp"
#include "clusterctl/cli/values.hpp"
#include "clusterctl/job/artifacts/clean.hpp"
#include "clusterctl/job/state/status_output.hpp"
#include "clusterctl/ui/json_parts.hpp"

namespace clusterctl {
namespace {

void show_cleaning(const Cleaning& cleaning, bool dry_run) {
  const Console& console = Console::results();
  for (const auto& id : cleaning.to_remove)
    console.line((dry_run ? "would remove " : "removed ") + id);
  std::map<std::string, Strings> kept_for;
  for (const auto& [id, why] : cleaning.kept) kept_for[why].push_back(id);
  for (const auto& [why, ids] : kept_for)
    console.line(format_text("kept {}: {}", join_some(ids, ", ", 4), why));
  if (!dry_run) console.line("freed " + size_text(cleaning.freed_bytes));
}

std::string cleaning_json(const Cleaning& cleaning) {
  const auto kept = [](const KeptJob& job) { return Json{{"job", job.id}, {"reason", job.why}}; };
  return document({{"removed", cleaning.to_remove},
                   {"kept", list_of(cleaning.kept, kept)},
                   {"freed_bytes", cleaning.freed_bytes}});
}

class CleanCommand final : public FleetSubcommand {
public:
  Options options() override {
    return {{"JOB", &job_, "", "only this job, whatever its age"},
            {"--older-than",
             &older_than_days_,
             "DAYS",
             "jobs that ended at least this long ago (default: 7)",
             {"JOB"}},
            {"-y,--yes", &yes_, "", "also remove jobs whose results were never fetched"},
            {"--dry-run", &dry_run_, "", "show what would be removed"}};
  }

  void validate() override { check_range("--older-than", older_than_days_, 0, 36500); }

private:
  Task<int> run_on(Fleet& fleet) override {
    JobSearch search;
    if (job_.empty()) {
      search = co_await list_jobs(fleet, 0);
    } else {
      search = co_await find_job(fleet, job_, SlowHosts::awaited);
      require_sure_pick(search, job_);
    }
    show_incomplete_search(search);
    const auto age_us = static_cast<int64_t>(older_than_days_ * 86400e6);
    Cleaning cleaning =
        co_await plan_cleaning(fleet, search, job_.empty() ? age_us : 0, Removal::of_jobs);
    settle_unfetched(cleaning);
    if (!dry_run_) co_await remove_jobs(fleet, search, cleaning);

    for (const auto& [name, why, fix] : cleaning.failures)
      show_error(Error(name + ": " + why, fix));
    if (json) {
      Console::results().write(cleaning_json(cleaning));
    } else {
      show_cleaning(cleaning, dry_run_);
    }
    const bool was_refused = !job_.empty() && !cleaning.kept.empty();
    const bool is_complete = cleaning.failures.empty() && search.silent.empty() && !was_refused;
    co_return is_complete ? exit_success : exit_failure;
  }

  void settle_unfetched(Cleaning& cleaning) const {
    for (const auto& id : cleaning.unfetched) {
      const bool may_go =
          yes_ || (!dry_run_ && confirm(format_text(
                                    "job {} has results that were never fetched; remove it?", id)));
      if (may_go) {
        cleaning.to_remove.push_back(id);
      } else {
        cleaning.kept.push_back(
            {id, "it has results that were never fetched; fetch them, or add --yes"});
      }
    }
  }

  std::string job_;
  double older_than_days_ = 7;
  bool yes_ = false;
  bool dry_run_ = false;
};

}  // namespace

const SubcommandInfo clean_command{.name = "clean",
                                   .purpose = "Remove old jobs from the hosts",
                                   .example = "clean --older-than 30",
                                   .make = make_subcommand<CleanCommand>};

}  // namespace clusterctl

#include "clusterctl/cli/subcommand.hpp"
#include "clusterctl/job/state/status_output.hpp"

namespace clusterctl {
namespace {

constexpr int usual_listing = 20;

class PsCommand final : public FleetSubcommand {
public:
  Options options() override {
    return {{"-a,--all", &all_, "", "list every job, not only the newest 20 and those that run"}};
  }

private:
  Task<int> run_on(Fleet& fleet) override {
    const JobSearch search = co_await list_jobs(fleet, all_ ? 0 : usual_listing);
    show_incomplete_search(search);
    const bool nobody_answered = search.silent.size() == fleet.size();
    if (json) {
      Console::results().write(jobs_json(search));
    } else if (!search.jobs.empty()) {
      show_jobs(search.jobs);
    } else if (!nobody_answered) {
      Console::messages().line("no jobs");
    }
    co_return nobody_answered ? exit_failure : exit_success;
  }

  bool all_ = false;
};

}  // namespace

const SubcommandInfo ps_command{.name = "ps",
                                .purpose = "List the newest jobs",
                                .example = "ps --all",
                                .make = make_subcommand<PsCommand>};

}  // namespace clusterctl

// bench and report.
#include <fcntl.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "clusterctl/commands/commands.hpp"
#include "clusterctl/render/json_parts.hpp"
#include "clusterctl/render/runs.hpp"
#include "clusterctl/runs/gather.hpp"
#include "clusterctl/sweep/campaign.hpp"
#include "clusterctl/sweep/own_command.hpp"
#include "common/async/child.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

namespace fs = std::filesystem;

// By the very parser that will read it, before anything is rented.
void rehearse(const Strings& arguments, const Sweep& sweep, const std::string& file) {
  std::vector<const char*> pointers = {"clusterctl"};
  for (const auto& word : arguments) pointers.push_back(word.c_str());
  try {
    parse_flags(static_cast<int>(pointers.size()), pointers.data());
  } catch (const InputError& error) {
    std::string place = file;
    for (std::string word : words(error.what())) {
      word = word.substr(0, word.find_first_of(":=,"));
      if (place == file && sweep.places.contains(word)) place = sweep.places.at(word);
    }
    throw InputError(place + ": " + error.what(), error.fix());
  }
}

// Returns whether anything is to be rented.
bool show_agenda(const Campaign& campaign, const Console& console) {
  bool rents = false;
  for (const auto& [fleet, trials] : campaign.stages()) {
    const auto due =
        std::ranges::count_if(trials, [&](const Trial& one) { return campaign.is_due(one); });
    rents |= fleet.is_rented && due > 0;
    console.line(compose(
        "{}: {} of {} to go, on up to {}{}", fleet.name, due, counted(std::ssize(trials), "run"),
        counted(*trials.back().run.hosts, fleet.is_rented ? "rented host" : "host"),
        fleet.price ? compose(" at {} an hour each", *fleet.price) : ""));
  }
  return rents;
}

void show_dry_run(const Campaign& campaign, bool as_json) {
  Json due = Json::array();
  for (const auto& [fleet, trials] : campaign.stages()) {
    for (const Trial& trial : trials) {
      if (!campaign.is_due(trial)) continue;
      const std::string line = "clusterctl " + shell_line(trial.setting.arguments);
      due.push_back({{"fleet", fleet.name}, {"hosts", *trial.run.hosts}, {"command", line}});
      if (!as_json)
        Console::results().line(
            compose("{}, {}: {}", fleet.name, counted(*trial.run.hosts, "host"), line));
    }
  }
  if (as_json) Console::results().write(document({{"runs", due}}));
}

void detach(const std::string& file, const std::string& folder, const Flags& flags) {
  const std::string log_path = folder + "/sweep.log";
  const Fd log(::open(log_path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!log) throw_errno("cannot write " + log_path);
  Strings arguments = {own_program_path(), "bench", file, "--output=" + folder, "--yes"};
  if (flags.cloud.retries_failed) arguments.emplace_back("--retry-failed");
  const Child sweep(
      {.arguments = arguments, .output = log.get(), .errors = log.get(), .outlives_us = true});
  Console::messages().line("the sweep goes on in the background");
  Console::messages().line("  follow it: tail -f " + shell_quote(log_path));
  Console::messages().line(compose("  stop it:   kill {}", sweep.pid()));
  if (flags.json) {
    Console::results().write(document({{"folder", folder}, {"pid", sweep.pid()}}));
  } else {
    Console::results().line(folder);
  }
}

// Whatever ends it, nothing stays rented.
Task<bool> carry_through(Campaign& campaign) {
  bool has_finished = false;
  std::exception_ptr failure;
  try {
    has_finished = co_await ends_before(told_to_end(), campaign.run());
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  const SignalHandler patience({SIGINT, SIGTERM, SIGHUP}, [] {});
  co_await campaign.release_all();
  if (failure) std::rethrow_exception(failure);
  co_return has_finished;
}

}  // namespace

Task<int> run_bench(const Flags& flags) {
  const std::string& typed = flags.cloud.sweep_file;
  const Sweep sweep = read_sweep(typed);
  const fs::path file = fs::absolute(typed).lexically_normal();
  const std::string folder = flags.output.empty() ? fs::path(file).replace_extension(".results")
                                                  : fs::absolute(flags.output).lexically_normal();
  fs::current_path(file.parent_path());
  Campaign campaign(sweep, folder, flags.cloud.retries_failed);
  for (const Setting& setting : sweep.settings) {
    rehearse(own_arguments(setting.arguments, sweep.reach_arguments), sweep, typed);
  }
  for (const SweepFleet& fleet : sweep.fleets) {
    if (fleet.is_rented) rehearse(campaign.renting(fleet, sweep.host_counts.back()), sweep, typed);
  }
  const bool rents = show_agenda(campaign, Console::messages());
  if (flags.dry_run) {
    show_dry_run(campaign, flags.json);
    co_return exit_success;
  }
  if (rents && !flags.yes &&
      !confirm(compose("rent them, with {}?", shell_line(sweep.rent_arguments)))) {
    throw InputError("nothing was rented, since it was not confirmed", "add --yes");
  }
  Fd claim = campaign.claim();
  if (flags.detach) {
    claim = Fd();
    detach(file, folder, flags);
    co_return exit_success;
  }
  campaign.tell = show_progress;
  const bool has_finished = co_await carry_through(campaign);
  if (!has_finished) {
    show_notice(
        "interrupted; a job on your own hosts runs on, and the same command goes on from there");
    co_return exit_interrupted;
  }
  const std::vector<Run> runs = campaign.runs();
  const Summaries cells = summarise(runs);
  write_result(folder + "/report.html", runs_html(cells));
  flags.json ? Console::results().write(runs_json(cells)) : show_runs(cells);
  Console::messages().line(compose("the plots are in {}/report.html", folder));
  const bool is_whole =
      std::ranges::count(runs, RunState::succeeded, &Run::state) == std::ssize(runs);
  co_return is_whole ? exit_success : exit_failure;
}

Task<int> run_report(const Flags& flags) {
  const Gathered found = co_await gather_runs(flags.chore.words, flags.cloud.aws_settings);
  for (const auto& warning : found.warnings) show_notice("warning: passed over " + warning);
  const Summaries cells = summarise(found.runs, flags.cloud.prices);
  if (!flags.check.html.empty()) write_result(flags.check.html, runs_html(cells));
  if (flags.json) {
    Console::results().write(runs_json(cells));
  } else if (flags.cloud.as_csv) {
    Console::results().write(runs_csv(cells));
  } else {
    show_runs(cells);
  }
  co_return exit_success;
}

}  // namespace clusterctl

#include "clusterctl/ops/bootstrap/output.hpp"

#include <algorithm>
#include <tuple>

#include "clusterctl/ui/groups.hpp"
#include "clusterctl/ui/outcome_json.hpp"
#include "clusterctl/ui/terminal.hpp"
#include "common/model/enum_name.hpp"

namespace clusterctl {
namespace {

Colour colour_of(StepState state) {
  constexpr std::array colours = {Colour::green, Colour::yellow, Colour::dim, Colour::red};
  return colours.at(static_cast<size_t>(state));
}

void show_diff(const Console& console, const std::string& diff) {
  for (const auto& line : split(diff, '\n')) {
    if (line.empty()) continue;
    console.line("      " + line, line[0] == '+'   ? Colour::green
                                  : line[0] == '-' ? Colour::red
                                                   : Colour::dim);
  }
}

size_t slowest_step(const Play& play) {
  size_t step = play.titles.size();
  for (const HostPlay& host : play.hosts) {
    if (!host.is_over) step = std::min(step, host.steps.size());
  }
  return step;
}

}  // namespace

void PlayView::show_finished_steps() {
  for (const size_t end = slowest_step(play_); shown_ < end; ++shown_) show_step(shown_);
}

void PlayView::show_rest() {
  for (; shown_ < play_.titles.size(); ++shown_) show_step(shown_);
  const auto is_change = [](const StepOutcome& step) { return step.state == StepState::changed; };
  int changed = 0;
  int unchanged = 0;
  for (const HostPlay& host : play_.hosts) {
    if (host.outcome.ending != Ending::ok) continue;
    ++(std::ranges::any_of(host.steps, is_change) ? changed : unchanged);
  }
  const int64_t others = std::ssize(play_.hosts) - changed - unchanged;
  Console::results().line(format_text("{}: {} {}, {} already up to date{}",
                                      counted(std::ssize(play_.hosts), "host"), changed,
                                      play_.dry_run ? "would change" : "changed", unchanged,
                                      others > 0 ? format_text(", {} unfinished", others) : ""));
}

void PlayView::show_step(size_t step) const {
  HostGroups<std::tuple<StepState, std::string, std::string>> groups;
  for (const HostPlay& host : play_.hosts) {
    if (step >= host.steps.size()) continue;
    const auto& [state, summary, diff] = host.steps[step];
    // Why it failed is told at the end, with the fix.
    groups.add({state, state == StepState::failed ? "" : summary, shows_diffs_ ? diff : ""},
               host.outcome.host);
  }
  if (groups.empty()) return;
  const Console& console = Console::results();
  console.line(play_.titles[step], Colour::bold);
  for (const auto& group : groups) {
    const auto& [state, summary, diff] = *group.key;
    const std::string_view label =
        state == StepState::changed && play_.dry_run ? "would change" : name_of(state);
    console.write("  " + console.paint(colour_of(state), format_text("{:<7}", label)) + "  ");
    console.line(group.names() + (summary.empty() ? "" : ": " + summary));
    show_diff(console, diff);
  }
}

std::string play_progress(const Play& play) {
  const size_t step = slowest_step(play);
  return format_text("{} of {} hosts done{}",
                     std::ranges::count(play.hosts, true, &HostPlay::is_over), play.hosts.size(),
                     step < play.titles.size()
                         ? format_text("; step {} of {}", step + 1, play.titles.size())
                         : "");
}

std::string play_json(const Play& play) {
  const auto one_host = [&](const HostPlay& host) {
    Json steps = Json::array();
    for (const StepOutcome& step : host.steps) {
      steps.push_back({{"name", play.titles[steps.size()]},
                       {"status", name_of(step.state)},
                       {"summary", text_or_null(step.summary)},
                       {"diff", text_or_null(step.diff)}});
    }
    const auto changed = std::ranges::count(host.steps, StepState::changed, &StepOutcome::state);
    return outcome_json(host.outcome, {{"changed", changed}, {"steps", steps}});
  };
  return document({{"playbook", play.playbook},
                   {"dry_run", play.dry_run},
                   {"hosts", list_of(play.hosts, one_host)}});
}

}  // namespace clusterctl

#include "clusterctl/ops/run/output.hpp"

#include "clusterctl/ui/groups.hpp"
#include "clusterctl/ui/outcome_json.hpp"
#include "clusterctl/ui/terminal.hpp"
#include "common/os/self.hpp"
#include "common/os/spawn.hpp"

namespace clusterctl {
namespace {

const Console& console_for(bool is_error) {
  return is_error ? Console::messages() : Console::results();
}

}  // namespace

void PrefixedOutput::add(size_t host, const CommandOutput& output) {
  LineSplitter& splitter = splitters_[host][output.is_error ? 1 : 0];
  show(host, output.is_error, splitter.feed(output.attachment, wall_clock_us()));
}

void PrefixedOutput::end(size_t host) {
  show(host, false, splitters_[host][0].flush());
  show(host, true, splitters_[host][1].flush());
}

void PrefixedOutput::show(size_t host, bool is_error, const Strings& lines) const {
  const Console& console = console_for(is_error);
  const std::string prefix =
      console.paint(is_error ? Colour::yellow : Colour::dim, hosts_[host] + ": ");
  std::string text;
  for (const auto& line : lines) text += prefix + console.paint(Colour::none, line) + "\n";
  if (!text.empty()) console.write(text);
}

void KeptOutput::add(size_t host, const CommandOutput& output) {
  std::string& text = kept_[host].growing[output.is_error ? 1 : 0];
  kept_[host].is_cut |= text.size() + output.attachment.size() > max_bytes;
  text.append(output.attachment, 0, max_bytes - text.size());
}

void KeptOutput::end(size_t host) {
  Kept& kept = kept_[host];
  for (size_t i = 0; i < kept.whole.size(); ++i) {
    if (kept.whole[i] == nullptr)
      kept.whole[i] = &*texts_.insert(std::exchange(kept.growing[i], {})).first;
  }
}

const std::string& KeptOutput::text(size_t host, bool is_error) const {
  return *kept_[host].whole[is_error ? 1 : 0];
}

void KeptOutput::show_folded(const Strings& hosts) const {
  for (const bool is_error : {false, true}) {
    HostGroups<std::pair<const std::string*, bool>> groups;
    for (size_t i = 0; i < hosts.size(); ++i) {
      const std::string& said = text(i, is_error);
      if (!said.empty()) groups.add({&said, is_cut(i) && said.size() == max_bytes}, hosts[i]);
    }
    const Console& console = console_for(is_error);
    for (const auto& group : groups) {
      const std::string count =
          group.hosts.size() > 1 ? format_text(" ({})", group.hosts.size()) : "";
      std::string shown = console.paint(is_error ? Colour::yellow : Colour::bold,
                                        format_text("--- {}{}{}", group.names(), count,
                                                    is_error ? ", errors" : "")) +
                          "\n";
      LineSplitter splitter;
      for (const Strings& lines : {splitter.feed(*group.key->first, 0), splitter.flush()}) {
        for (const auto& line : lines) shown += console.paint(Colour::none, line) + "\n";
      }
      console.write(shown);
      if (group.key->second) {
        show_notice(
            format_text("that was cut at {}; without --fold, all is shown", size_text(max_bytes)));
      }
    }
  }
}

std::string run_json(const std::vector<HostRun>& hosts, const KeptOutput& output) {
  Json list = Json::array();
  for (size_t i = 0; i < hosts.size(); ++i) {
    const auto& end = hosts[i].end;
    list.push_back(
        outcome_json(hosts[i].outcome,
                     {{"exit_code", end && end->signal == 0 ? Json(end->code) : Json()},
                      {"signal", end && end->signal != 0 ? Json(signal_name(end->signal)) : Json()},
                      {"stdout", output.text(i, false)},
                      {"stderr", output.text(i, true)},
                      {"truncated", output.is_cut(i)}}));
  }
  return document({{"hosts", list}});
}

std::string dry_run_json(const Strings& hosts, const std::string& command) {
  const auto not_started = [](const std::string& name) {
    return outcome_json({name}, Json::object());
  };
  return document(
      {{"dry_run", true}, {"command", command}, {"hosts", list_of(hosts, not_started)}});
}

}  // namespace clusterctl

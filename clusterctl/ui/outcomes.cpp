#include "clusterctl/ui/outcomes.hpp"

#include <algorithm>
#include <tuple>

#include "common/model/enum_name.hpp"

namespace clusterctl {

bool show_failures(const std::vector<Outcome>& outcomes) {
  HostGroups<std::tuple<Ending, std::string, std::string>> problems;
  int64_t count = 0;
  for (const auto& [host, ending, message, fix] : outcomes) {
    if (ending == Ending::ok) continue;
    problems.add({ending, message, fix}, host);
    ++count;
  }
  const Console& console = Console::messages();
  for (const auto& group : problems) {
    const auto& [ending, message, fix] = *group.key;
    std::string label(name_of(ending));
    std::ranges::replace(label, '_', ' ');
    console.write(format_text("{}  {}{}\n", console.paint(Colour::red, label),
                              console.paint(Colour::bold, group.names()),
                              message.empty() ? "" : console.paint(Colour::none, ": " + message)));
    if (!fix.empty()) console.line("      fix: " + fix);
  }
  if (count > 0) {
    console.line(
        format_text("{} of {} did not succeed", count, counted(std::ssize(outcomes), "host")));
  }
  return count > 0;
}

void NoteBoard::show() {
  for (const auto& group : std::exchange(notes_, {}))
    show_notice(group.names() + ": " + *group.key);
}

std::string progress_bar(int64_t done_bytes, int64_t all_bytes) {
  constexpr int64_t width = 20;
  const int64_t done = std::clamp<int64_t>(done_bytes, 0, std::max<int64_t>(0, all_bytes));
  const int64_t all = std::max<int64_t>(1, all_bytes);
  return format_text("[{:<{}}] {:>3}%  {} of {}", std::string(done * width / all, '#'), width,
                     done * 100 / all, size_text(done), size_text(all_bytes));
}

}  // namespace clusterctl

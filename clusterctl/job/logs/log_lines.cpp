#include "clusterctl/job/logs/log_lines.hpp"

#include <algorithm>

#include "clusterctl/remote/inventory/ranges.hpp"
#include "clusterctl/ui/json_parts.hpp"
#include "common/text/timestamp.hpp"

namespace clusterctl {
namespace {

std::string line_json(const TailLine& line) {
  return dump_json({{"schema", schema},
                    {"time", seconds_json(line.time_us)},
                    {"hosts", line.hosts},
                    {"ranks", line.ranks},
                    {"text", line.text}});
}

std::string tag_of(const TailLine& line, bool of_job) {
  std::string hosts = line.hosts.size() == 1 ? line.hosts.front() : fold_names(line.hosts);
  if (!of_job) return hosts;
  if (line.ranks.empty()) return hosts + " launcher";
  return line.ranks.size() == 1 ? format_text("{} rank {}", hosts, line.ranks.front())
                                : format_text("{} ranks {}", hosts, fold_numbers(line.ranks));
}

}  // namespace

TailOutput print_lines_to(const Console& console, const TailRequest& request, LineStyle style) {
  const bool of_job = request.path.empty();
  size_t width = 0;
  for (const auto& host : request.hosts) {
    const TailLine widest{.hosts = {host.name}, .ranks = {std::ranges::max(host.ranks)}};
    width = std::max(width, tag_of(widest, of_job).size());
  }
  const auto print = [&console, of_job, width, style](const std::vector<TailLine>& lines) {
    std::string text;
    for (const auto& line : lines) {
      if (style == LineStyle::json) {
        text += line_json(line) + "\n";
        continue;
      }
      std::string tag = format_text("{:{}} |", tag_of(line, of_job), width);
      if (style == LineStyle::with_time) {
        tag = format_text("{}.{:03} {}", local_time(line.time_us, "%T"), line.time_us / 1000 % 1000,
                          tag);
      }
      text += console.paint(Colour::dim, tag) + " " + line.text + "\n";
    }
    console.write(text);
  };
  return {print, show_notice};
}

}  // namespace clusterctl

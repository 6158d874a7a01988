#include <algorithm>
#include <cmath>
#include <set>

#include "clusterctl/sweep/report/output.hpp"
#include "clusterctl/ui/html.hpp"
#include "clusterctl/ui/line_chart.hpp"

namespace clusterctl {
namespace {

constexpr double left = 64;
constexpr double right = 500;
constexpr double top = 28;
constexpr double bottom = 280;

struct Point {
  int hosts;
  double value;
  double spread;
};
using Line = std::vector<Point>;
using Measure = std::optional<double> CellSummary::*;

// Series beyond the colours are dashed.
std::string stroke(size_t series) {
  return format_text(
      R"(stroke="{}" stroke-width="2" stroke-dasharray="{}")", line_colour(series),
      series < line_colours ? "none" : format_text("{} 3", 2 * (series / line_colours)));
}

class Plot {
public:
  explicit Plot(std::vector<Line> lines) : lines_(std::move(lines)) {
    double most = 1e-9;
    for (const Line& line : lines_) {
      for (const Point& point : line) {
        counts_.insert(point.hosts);
        most = std::max(most, point.value * (1 + point.spread));
      }
    }
    step_ = grid_step(most);
    steps_ = static_cast<int>(std::clamp(std::ceil(most / step_), 1.0, 10.0));
  }

  std::string svg(const std::string& title) const {
    if (counts_.empty()) return {};
    std::string text = format_text(
        R"(<svg viewBox="0 0 520 320" width="520" role="img"><text x="{}" y="14" font-weight="600" font-size="13">{}</text>)",
        left, title);
    text += axes();
    for (size_t i = 0; i < lines_.size(); ++i) text += drawn(lines_[i], i);
    return text + "</svg>\n";
  }

private:
  // Host counts mostly double, so each doubling gets the same width.
  double x(int hosts) const {
    const double span = std::log(*counts_.rbegin()) - std::log(*counts_.begin());
    const double share = span > 0 ? (std::log(hosts) - std::log(*counts_.begin())) / span : 0.5;
    return left + 20 + share * (right - left - 40);
  }
  double y(double value) const { return bottom - value / (step_ * steps_) * (bottom - top); }

  std::string axes() const {
    std::string text;
    for (int i = 0; i <= steps_; ++i) {
      text += format_text(
          R"(<path d="M{0} {1:.1f}H{2}" stroke="#e1e5eb"/><text x="{3}" y="{4:.1f}" text-anchor="end">{5:g}</text>)",
          left, y(i * step_), right, left - 6, y(i * step_) + 4, i * step_);
    }
    for (const int hosts : counts_) {
      text += format_text(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)", x(hosts),
                          bottom + 16, hosts);
    }
    return text + format_text(R"(<text x="{}" y="{}" text-anchor="middle">hosts</text>)",
                              (left + right) / 2, bottom + 34);
  }

  std::string drawn(const Line& line, size_t series) const {
    std::string path;
    std::string marks;
    for (const auto& [hosts, value, spread] : line) {
      path += format_text("{}{:.1f} {:.1f}", path.empty() ? 'M' : 'L', x(hosts), y(value));
      marks += format_text(
          R"(<path d="M{0:.1f} {1:.1f}V{2:.1f}" stroke="{3}"/><circle cx="{0:.1f}" cy="{4:.1f}" r="3.5" fill="{3}"><title>{5:.4g}</title></circle>)",
          x(hosts), y(value * std::max(0.0, 1 - spread)), y(value * (1 + spread)),
          line_colour(series), y(value), value);
    }
    return format_text(R"(<path d="{}" fill="none" {}/>{})", path, stroke(series), marks);
  }

  std::vector<Line> lines_;
  std::set<int> counts_;
  double step_ = 1;
  int steps_ = 1;
};

bool can_be_plotted(const CellSummary& cell) {
  return cell.images_per_second && cell.sample().hosts > 0;
}

std::string plot(const Summaries& cells, const Strings& series, const char* title, Measure measure,
                 double scale) {
  std::vector<Line> lines(series.size());
  for (const CellSummary& cell : cells) {
    if (!can_be_plotted(cell) || !(cell.*measure)) continue;
    lines[std::ranges::find(series, cell.series) - series.begin()].push_back(
        {*cell.sample().hosts, *(cell.*measure) * scale,
         measure == &CellSummary::images_per_second ? cell.spread.value_or(0) : 0});
  }
  return Plot(std::move(lines)).svg(title);
}

std::string plots(const Summaries& cells) {
  Strings series;
  std::string legend;
  for (const CellSummary& cell : cells) {
    if (!can_be_plotted(cell) || contains(series, cell.series)) continue;
    legend += format_text(R"(<svg width="28" height="10"><path d="M0 5H24" {}/></svg> {}<br>)",
                          stroke(series.size()), html_text(cell.series));
    series.push_back(cell.series);
  }
  if (series.empty()) return {};
  return "<h2>Scaling</h2>\n<p>" + legend + "</p>\n" +
         plot(cells, series, "Images a second", &CellSummary::images_per_second, 1) +
         plot(cells, series, "Scaling efficiency, %", &CellSummary::efficiency, 100) +
         plot(cells, series, "Cost of a million images", &CellSummary::cost_per_million, 1);
}

}  // namespace

std::string runs_html(const Summaries& cells) {
  return html_page(
      "Benchmark report",
      "<p>A speed is the median of a cell's runs. Its spread is their standard deviation, or that "
      "of a single run's own readings. Scaling is the speed of each host, against that with the "
      "fewest hosts.</p>\n" +
          html_table(speed_rows(cells)) + plots(cells) +
          "<h2>What was run</h2>\n<div style=\"font-size:12px\">" + html_table(detail_rows(cells)) +
          "</div>\n");
}

}  // namespace clusterctl

#include "clusterctl/ui/line_chart.hpp"

#include <array>
#include <cmath>
#include <ranges>

#include "clusterctl/ui/html.hpp"

namespace clusterctl {
namespace {

constexpr double left = 52;
constexpr double right = 524;
constexpr double top = 44;
constexpr double bottom = 200;
// So much room does a line's label need.
constexpr double label_width = 62;

struct Axis {
  explicit Axis(double most)
      : step(grid_step(most)),
        steps(static_cast<int>(std::clamp(std::ceil(most / step), 1.0, 10.0))) {}

  double share(double value) const { return std::clamp(value / (step * steps), 0.0, 1.0); }

  double step;
  int steps;
};

}  // namespace

const char* line_colour(size_t line) {
  // Okabe and Ito's, which the colour-blind can tell apart.
  constexpr std::array<const char*, line_colours> colours = {
      "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"};
  return colours.at(line % line_colours);
}

double grid_step(double most) {
  const double power = std::pow(10, std::floor(std::log10(most / 5)));
  for (const double factor : {1, 2, 5}) {
    if (5 * factor * power >= most) return factor * power;
  }
  return 10 * power;
}

std::string line_chart_svg(const LineChart& chart) {
  if (chart.lines.empty()) return {};
  double most_x = 1e-3;
  double most_y = std::max(1e-3, chart.top);
  for (const ChartLine& line : chart.lines) {
    for (const ChartPoint& point : line.points) {
      most_x = std::max(most_x, point.x);
      most_y = std::max(most_y, point.high);
    }
  }
  const Axis across(most_x);
  const Axis up(most_y);
  const auto x = [&](double value) { return left + across.share(value) * (right - left); };
  const auto y = [&](double value) { return bottom - up.share(value) * (bottom - top); };

  std::string svg = format_text(
      R"(<svg viewBox="0 0 545 245" width="545" role="img"><text x="{}" y="18" font-weight="600" font-size="13">{}</text><text x="{}" y="232" text-anchor="middle">{}</text>)",
      left, html_text(chart.title), (left + right) / 2, html_text(chart.x_label));
  for (int i = 0; i <= up.steps; ++i) {
    svg += format_text(
        R"(<path d="M{0} {1:.1f}H{2}" stroke="#e1e5eb"/><text x="{3}" y="{1:.1f}" dy="4" text-anchor="end">{4:g}</text>)",
        left, y(i * up.step), right, left - 6, i * up.step);
  }
  for (int i = 0; i <= across.steps; ++i) {
    svg += format_text(R"(<text x="{:.1f}" y="216" text-anchor="middle">{:g}</text>)",
                       x(i * across.step), i * across.step);
  }

  double labels_end = 0;
  for (size_t i = 0; i < chart.lines.size(); ++i) {
    const ChartLine& line = chart.lines[i];
    std::string path;
    std::string band;
    for (const ChartPoint& point : line.points) {
      path += format_text("{:.1f},{:.1f} ", x(point.x), y(point.y));
      band += format_text("{:.1f},{:.1f} ", x(point.x), y(point.high));
    }
    for (const ChartPoint& point : line.points | std::views::reverse)
      band += format_text("{:.1f},{:.1f} ", x(point.x), y(point.low));
    svg += format_text(
        R"(<polygon points="{1}" fill="{0}" opacity=".18"/><polyline points="{2}" fill="none" stroke="{0}" stroke-width="1.5"><title>{3}</title></polyline>)",
        line_colour(i), band, path, html_text(line.label));
    if (line.points.empty()) continue;
    const double start = std::max(labels_end, x(line.points.front().x));
    if (chart.lines.size() == 1 || start + label_width > right + left / 2 ||
        start > x(line.points.back().x))
      continue;
    svg += format_text(R"(<text x="{:.1f}" y="37" fill="{}">{}</text>)", start, line_colour(i),
                       html_text(line.label));
    labels_end = start + label_width;
  }
  return svg + "</svg>\n";
}

}  // namespace clusterctl

#pragma once

#include "common/text/strings.hpp"

namespace clusterctl {

struct ChartPoint {
  double x = 0;
  double y = 0;
  double low = 0;  // Of the band around the line.
  double high = 0;
};

struct ChartLine {
  std::string label;
  std::vector<ChartPoint> points;
};

struct LineChart {
  std::string title;
  std::string x_label;
  double top = 0;  // The least that the y axis reaches. Both axes begin at 0.
  std::vector<ChartLine> lines;
};

// Empty when it has no lines.
std::string line_chart_svg(const LineChart& chart);

// The colour of a chart's nth line.
const char* line_colour(size_t line);
inline constexpr size_t line_colours = 7;

// 1, 2 or 5 times a power of ten, so that about five of them reach `most`.
double grid_step(double most);

}  // namespace clusterctl

#include "clusterctl/sweep/report/summary.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include "common/model/median.hpp"

namespace clusterctl {
namespace {

std::optional<double> relative_deviation(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / std::max(1.0, count);
  if (count < 2 || mean <= 0) return std::nullopt;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / (count - 1)) / mean;
}

std::string series_of(const Run& run) {
  Strings parts = {run.name, run.fleet, pairs_text(run.varied)};
  std::erase(parts, "");
  return join(parts, ", ");
}

void measure(CellSummary& cell, const std::map<std::string, double>& prices) {
  std::vector<double> speeds;
  for (const Run& run : cell.runs) {
    if (run.state != RunState::succeeded) continue;
    ++cell.succeeded;
    if (run.images_per_second > 0) speeds.push_back(*run.images_per_second);
  }
  if (speeds.empty()) return;
  const Run& run = cell.sample();
  cell.images_per_second = median(speeds);
  cell.spread = relative_deviation(speeds.size() > 1 ? speeds : run.samples);
  std::optional<double> price = run.price;
  for (const std::string& key : {std::string(), run.fleet}) {
    if (prices.contains(key)) price = prices.at(key);
  }
  if (price && run.hosts) cell.cost_per_million = *price * *run.hosts / 3600 / median(speeds) * 1e6;
}

void add_efficiency(std::vector<CellSummary>& series) {
  std::optional<double> base;
  for (CellSummary& cell : series) {
    const auto& hosts = cell.sample().hosts;
    if (!cell.images_per_second || !hosts) continue;
    const double each = *cell.images_per_second / *hosts;
    if (!base) base = each;
    if (series.size() > 1) cell.efficiency = each / *base;
  }
}

}  // namespace

const Run& CellSummary::sample() const {
  const auto good = std::ranges::find(runs, RunState::succeeded, &Run::state);
  return good != runs.end() ? *good : runs.front();
}

std::vector<CellSummary> summarise(const std::vector<Run>& runs,
                                   const std::map<std::string, double>& prices) {
  Strings order;
  std::map<std::string, std::map<std::optional<int>, CellSummary>> cells;
  for (const Run& run : runs) {
    const std::string series = series_of(run);
    if (!cells.contains(series)) order.push_back(series);
    CellSummary& cell = cells[series][run.hosts];
    cell.series = series;
    cell.runs.push_back(run);
  }
  std::vector<CellSummary> all;
  for (const auto& name : order) {
    std::vector<CellSummary> series;
    for (auto& [hosts, cell] : cells[name]) measure(series.emplace_back(std::move(cell)), prices);
    add_efficiency(series);
    all.insert(all.end(), series.begin(), series.end());
  }
  return all;
}

std::string pairs_text(const Variables& pairs) {
  Strings texts;
  for (const auto& [name, value] : pairs) texts.push_back(name + "=" + value);
  return join(texts, " ");
}

}  // namespace clusterctl

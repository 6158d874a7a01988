#pragma once

#include <cstdint>
#include <fstream>
#include <optional>
#include <ostream>
#include <string>

namespace clusterctl::trainer {

struct StepResult {
  std::int64_t step = 0;  // From 1.
  std::int64_t total_steps = 0;
  double epoch = 0;
  double loss = 0;  // The mean over the ranks.
  double rate = 0;
  double elapsed_seconds = 0;  // Since step 1 began.
};

struct ReportSettings {
  std::int64_t images_per_step = 0;
  std::optional<std::int64_t> every_steps;
  std::optional<std::string> metrics_file;
};

// Reports some of the steps, as rows of a table and as JSON lines.
class Reporter {
public:
  Reporter(ReportSettings settings, std::ostream& table);

  void record(const StepResult& result);

private:
  bool is_due(const StepResult& result) const;
  void print_row(const StepResult& result, double images_per_second);
  void append_metrics(const StepResult& result, double images_per_second);

  ReportSettings settings_;
  std::ostream& table_;
  std::ofstream metrics_;
  StepResult reported_;
};

}  // namespace clusterctl::trainer

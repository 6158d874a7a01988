#pragma once

#include <cstdint>
#include <fstream>
#include <optional>
#include <ostream>
#include <string>

#include "trainer/checkpoint/position.hpp"

namespace clusterctl::trainer {

// Where one rank's time went, in seconds. Validation is not in it.
struct TimeSplit {
  double data = 0;  // Waiting for the next batch.
  double compute = 0;
  double wait = 0;  // For the other ranks' gradients.
  double checkpoint = 0;

  double total() const { return data + compute + wait + checkpoint; }
  TimeSplit& operator+=(const TimeSplit& other);
  TimeSplit since(const TimeSplit& earlier) const;
};

struct Accuracy {
  double top1 = 0;  // From 0 to 1.
  double top5 = 0;
  double loss = 0;
  std::int64_t images = 0;
  std::int64_t bad_images = 0;  // Not among `images`.
};

struct StepResult {
  std::int64_t step = 0;  // From 1.
  std::int64_t total_steps = 0;
  double epoch = 0;
  double loss = 0;  // The mean over the ranks.
  double rate = 0;
  double loss_scale = 1;
  TimeSplit spent;  // Since this process took its first step.
  std::optional<Accuracy> accuracy;
  bool is_best = false;
  bool is_last = false;
};

struct ReportSettings {
  std::int64_t images_per_step = 0;
  std::optional<std::int64_t> every_steps;
  std::optional<std::string> metrics_file;
  Position start;
};

// Reports some of the steps, as rows of a table and as JSON lines.
class Reporter {
public:
  Reporter(ReportSettings settings, std::ostream& table);

  // A result of the step that it started at is a validation alone.
  void record(const StepResult& result);

private:
  bool is_due(const StepResult& result) const;
  double speed_until(const StepResult& result) const;
  void print_row(const StepResult& result);
  void print_accuracy(const StepResult& result);
  void append_metrics(const StepResult& result);

  ReportSettings settings_;
  std::ostream& table_;
  std::ofstream metrics_;
  StepResult reported_;
  std::optional<Accuracy> accuracy_;  // The latest.
};

}  // namespace clusterctl::trainer

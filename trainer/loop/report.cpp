#include "trainer/loop/report.hpp"

#include <cerrno>
#include <cmath>
#include <cstring>
#include <iomanip>
#include <limits>
#include <sstream>
#include <utility>

#include "trainer/collective/failure.hpp"

namespace clusterctl::trainer {
namespace {

constexpr std::int64_t default_every_steps = 50;
constexpr double default_every_seconds = 2;
constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

}  // namespace

TimeSplit& TimeSplit::operator+=(const TimeSplit& other) {
  return *this = {data + other.data, compute + other.compute, wait + other.wait,
                  checkpoint + other.checkpoint};
}

TimeSplit TimeSplit::since(const TimeSplit& earlier) const {
  return {data - earlier.data, compute - earlier.compute, wait - earlier.wait,
          checkpoint - earlier.checkpoint};
}

Reporter::Reporter(ReportSettings settings, std::ostream& table)
    : settings_(std::move(settings)), table_(table), reported_{.step = settings_.start.step} {
  if (settings_.start.validated_step > 0) {
    accuracy_ = {.top1 = settings_.start.top1, .top5 = settings_.start.top5};
  }
  if (!settings_.metrics_file) return;
  metrics_.open(*settings_.metrics_file, std::ios::app);
  if (!metrics_) {
    throw Failure("cannot open " + *settings_.metrics_file + ": " + std::strerror(errno),
                  "give --metrics-file a file in a folder that exists and is yours");
  }
}

void Reporter::record(const StepResult& result) {
  const bool took_step = result.step > reported_.step;
  if (!result.accuracy && !(took_step && is_due(result))) return;
  if (result.accuracy) accuracy_ = result.accuracy;
  if (took_step) print_row(result);
  if (result.accuracy) print_accuracy(result);
  if (metrics_.is_open()) append_metrics(result);
  reported_ = result;
}

bool Reporter::is_due(const StepResult& result) const {
  if (result.step == settings_.start.step + 1 || result.is_last || !std::isfinite(result.loss)) {
    return true;
  }
  if (settings_.every_steps) return result.step % *settings_.every_steps == 0;
  // Report now if, after one more step, it would be too late.
  const auto steps = static_cast<double>(result.step - reported_.step);
  const double seconds = result.spent.since(reported_.spent).total();
  return result.step % default_every_steps == 0 ||
         seconds + seconds / steps > default_every_seconds;
}

double Reporter::speed_until(const StepResult& result) const {
  const auto images =
      static_cast<double>((result.step - reported_.step) * settings_.images_per_step);
  return images > 0 ? images / result.spent.since(reported_.spent).total() : unknown;
}

void Reporter::print_row(const StepResult& result) {
  std::ostringstream row;
  if (reported_.step == settings_.start.step) {
    row << "   step    epoch   images/s      loss         lr   data compute   wait\n";
  }
  row << std::fixed << std::setw(7) << result.step;
  const auto cell = [&](double value, int width, int decimals) -> std::ostream& {
    return row << ' ' << std::setw(width) << std::setprecision(decimals) << value;
  };
  cell(result.epoch, 8, 4);
  cell(speed_until(result), 10, 1);
  cell(result.loss, 9, 4);
  cell(result.rate, 10, 6);
  const TimeSplit seconds = result.spent.since(reported_.spent);
  cell(100 * seconds.data / seconds.total(), 5, 0) << '%';
  cell(100 * seconds.compute / seconds.total(), 6, 0) << '%';
  cell(100 * (seconds.wait + seconds.checkpoint) / seconds.total(), 5, 0) << '%';
  table_ << row.str() + '\n' << std::flush;
}

void Reporter::print_accuracy(const StepResult& result) {
  const Accuracy& accuracy = *result.accuracy;
  std::ostringstream line;
  line << "epoch " << std::setprecision(4) << result.epoch << std::fixed << std::setprecision(2)
       << ": top-1 " << 100 * accuracy.top1 << "%, top-5 " << 100 * accuracy.top5 << "%, loss "
       << std::setprecision(4) << accuracy.loss << " on " << accuracy.images << " images";
  if (accuracy.bad_images > 0) line << ", without " << accuracy.bad_images << " bad";
  table_ << line.str() + (result.is_best ? " (the best so far)\n" : "\n") << std::flush;
}

void Reporter::append_metrics(const StepResult& result) {
  std::ostringstream json;
  json << std::setprecision(9) << R"({"schema":1,"step":)" << result.step << R"(,"total_steps":)"
       << result.total_steps;
  const auto field = [&](const char* name, double value) {
    json << ",\"" << name << "\":";
    std::isfinite(value) ? json << value : json << "null";
  };
  const bool took_step = result.step > reported_.step;
  field("epoch", result.epoch);
  field("images_per_second", speed_until(result));
  field("loss", took_step ? result.loss : unknown);
  field("lr", took_step ? result.rate : unknown);
  field("loss_scale", took_step ? result.loss_scale : unknown);
  const TimeSplit seconds = result.spent.since(reported_.spent);
  field("data_seconds", seconds.data);
  field("compute_seconds", seconds.compute);
  field("wait_seconds", seconds.wait);
  field("checkpoint_seconds", seconds.checkpoint);
  field("top1", accuracy_ ? accuracy_->top1 : unknown);
  field("top5", accuracy_ ? accuracy_->top5 : unknown);
  field("validation_loss", result.accuracy ? result.accuracy->loss : unknown);
  field("validation_images",
        result.accuracy ? static_cast<double>(result.accuracy->images) : unknown);
  json << R"(,"warm":)" << (reported_.step > settings_.start.step ? "true" : "false") << "}\n";
  if (metrics_ << json.str() << std::flush) return;
  // A full disk is no reason to lose the run.
  table_ << "warning: no more metrics go to " + *settings_.metrics_file + ": " +
                std::strerror(errno) + '\n'
         << std::flush;
  metrics_.close();
}

}  // namespace clusterctl::trainer

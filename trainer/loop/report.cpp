#include "trainer/loop/report.hpp"

#include <cerrno>
#include <cmath>
#include <cstring>
#include <iomanip>
#include <sstream>

#include "trainer/collective/failure.hpp"

namespace clusterctl::trainer {
namespace {

constexpr std::int64_t default_every_steps = 50;
constexpr double default_every_seconds = 2;

std::string json_number(double value) {
  if (!std::isfinite(value)) return "null";
  std::ostringstream text;
  text << std::setprecision(9) << value;
  return text.str();
}

}  // namespace

Reporter::Reporter(ReportSettings settings, std::ostream& table)
    : settings_(std::move(settings)), table_(table) {
  if (!settings_.metrics_file) return;
  metrics_.open(*settings_.metrics_file, std::ios::app);
  if (!metrics_) {
    throw Failure("cannot open " + *settings_.metrics_file + ": " + std::strerror(errno),
                  "give --metrics-file a file in a folder that exists and is yours");
  }
}

void Reporter::record(const StepResult& result) {
  if (!is_due(result)) return;
  const auto images =
      static_cast<double>((result.step - reported_.step) * settings_.images_per_step);
  const double images_per_second = images / (result.elapsed_seconds - reported_.elapsed_seconds);
  print_row(result, images_per_second);
  if (metrics_.is_open()) append_metrics(result, images_per_second);
  reported_ = result;
}

bool Reporter::is_due(const StepResult& result) const {
  if (result.step == 1 || result.step == result.total_steps || !std::isfinite(result.loss)) {
    return true;
  }
  if (settings_.every_steps) return result.step % *settings_.every_steps == 0;
  // Report now if, after one more step, it would be too late.
  const auto steps = static_cast<double>(result.step - reported_.step);
  const double seconds = result.elapsed_seconds - reported_.elapsed_seconds;
  return result.step % default_every_steps == 0 ||
         seconds + seconds / steps > default_every_seconds;
}

void Reporter::print_row(const StepResult& result, double images_per_second) {
  std::ostringstream row;
  if (reported_.step == 0) row << "   step    epoch   images/s      loss         lr\n";
  row << std::fixed << std::setw(7) << result.step;
  const auto cell = [&](double value, int width, int decimals) {
    row << ' ' << std::setw(width) << std::setprecision(decimals) << value;
  };
  cell(result.epoch, 8, 4);
  cell(images_per_second, 10, 1);
  cell(result.loss, 9, 4);
  cell(result.rate, 10, 6);
  table_ << row.str() + '\n' << std::flush;
}

void Reporter::append_metrics(const StepResult& result, double images_per_second) {
  metrics_ << R"({"schema":1,"step":)" << result.step << R"(,"total_steps":)" << result.total_steps
           << R"(,"epoch":)" << json_number(result.epoch) << R"(,"images_per_second":)"
           << json_number(images_per_second) << R"(,"loss":)" << json_number(result.loss)
           << R"(,"lr":)" << json_number(result.rate) << R"(,"warm":)"
           << (reported_.step > 0 ? "true" : "false") << "}\n"
           << std::flush;
  if (metrics_) return;
  // A full disk is no reason to lose the run.
  table_ << "warning: no more metrics go to " << *settings_.metrics_file << ": "
         << std::strerror(errno) << '\n'
         << std::flush;
  metrics_.close();
}

}  // namespace clusterctl::trainer

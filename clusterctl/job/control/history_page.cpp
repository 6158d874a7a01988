#include "clusterctl/job/control/history_page.hpp"

#include <cmath>

#include "clusterctl/job/state/history.hpp"
#include "clusterctl/job/state/status_output.hpp"
#include "clusterctl/remote/inventory/ranges.hpp"
#include "clusterctl/ui/html.hpp"
#include "clusterctl/ui/line_chart.hpp"

namespace clusterctl {
namespace {

constexpr double max_points = 200;
constexpr size_t max_listed_gpus = 16;

// The values of one sample: one for the host, or one for each GPU.
using Measure = std::function<std::vector<double>(const UsageSample&)>;

Measure of_host(double UsageSample::* member, double unit) {
  return [=](const UsageSample& sample) { return std::vector{sample.*member / unit}; };
}

Measure of_gpus(double GpuUsage::* member, double unit) {
  return [=](const UsageSample& sample) {
    std::vector<double> values;
    for (const GpuUsage& gpu : sample.gpus) values.push_back(gpu.*member / unit);
    return values;
  };
}

// Puts all hosts' samples on one axis, which begins at the first.
class Timeline {
public:
  explicit Timeline(const JobUsage& usage) : usage_(usage) {
    double end = 0;
    for (const UsageHistory& history : usage.histories) {
      for (const UsageSample& sample : history.samples) {
        start_ = std::min(start_, end_of(sample) - sample.seconds);
        end = std::max(end, end_of(sample));
      }
    }
    span_ = std::max(1.0, end - start_);
  }

  std::string chart(const std::string& title, const Measure& measure, double top = 0) const {
    const bool in_hours = span_ > 3 * 3600;
    const double unit = in_hours ? 3600 : 60;
    const double width = span_ / max_points;
    // By attempt, and then by place on the axis.
    std::map<int, std::map<int64_t, std::vector<double>>> values;
    for (const UsageHistory& history : usage_.histories) {
      for (const UsageSample& sample : history.samples) {
        const double end = (end_of(sample) - start_) / width;
        const auto last = std::llround(std::clamp(end, 0.0, max_points));
        const auto first = std::llround(std::clamp(end - sample.seconds / width, 0.0, max_points));
        for (const double value : measure(sample)) {
          for (int64_t place = first; place <= last; ++place)
            values[history.attempt][place].push_back(value);
        }
      }
    }
    LineChart chart{.title = title, .x_label = in_hours ? "hours" : "minutes", .top = top};
    for (const auto& [attempt, places] : values) {
      ChartLine& line = chart.lines.emplace_back(format_text("attempt {}", attempt));
      for (const auto& [place, all] : places) {
        double sum = 0;
        for (const double value : all) sum += value;
        line.points.push_back({static_cast<double>(place) * width / unit,
                               sum / static_cast<double>(all.size()), std::ranges::min(all),
                               std::ranges::max(all)});
      }
    }
    return line_chart_svg(chart);
  }

private:
  static double end_of(const UsageSample& sample) {
    return static_cast<double>(sample.end_us) / 1e6;
  }

  const JobUsage& usage_;
  double start_ = HUGE_VAL;
  double span_ = 0;
};

std::string loss_chart(const JobUsage& usage) {
  LineChart chart{.title = "Loss", .x_label = "step"};
  for (const LossPoint& point : usage.losses) {
    const std::string label = format_text("attempt {}", point.attempt);
    if (chart.lines.empty() || chart.lines.back().label != label) chart.lines.push_back({label});
    chart.lines.back().points.push_back(
        {static_cast<double>(point.step), point.loss, point.loss, point.loss});
  }
  return line_chart_svg(chart);
}

std::string least_used_gpus(const JobUsage& usage) {
  struct Sums {
    double seconds = 0;
    double busy = 0;
    double peak_mib = 0;
  };
  std::map<std::pair<std::string, int>, Sums> by_gpu;
  for (const UsageHistory& history : usage.histories) {
    for (const UsageSample& sample : history.samples) {
      for (size_t i = 0; i < std::min(sample.gpus.size(), history.gpu_indices.size()); ++i) {
        Sums& sums = by_gpu[{history.host, history.gpu_indices[i]}];
        sums.seconds += sample.seconds;
        sums.busy += sample.seconds * sample.gpus[i].percent;
        sums.peak_mib = std::max(sums.peak_mib, sample.gpus[i].memory_mib);
      }
    }
  }
  std::multimap<double, Row> by_use;
  for (const auto& [gpu, sums] : by_gpu) {
    const double percent = sums.seconds > 0 ? sums.busy / sums.seconds : 0;
    by_use.emplace(
        percent, Row{{gpu.first},
                     {std::to_string(gpu.second)},
                     {format_text("{:.0f}%", percent), percent < 5 ? Colour::yellow : Colour::none},
                     {format_text("{:.1f} GiB", sums.peak_mib / 1024)}});
  }
  std::vector<Row> rows = {{{"HOST"}, {"GPU"}, {"MEAN USE"}, {"MOST MEMORY"}}};
  for (const auto& [percent, row] : by_use) {
    if (rows.size() <= max_listed_gpus) rows.push_back(row);
  }
  return by_use.empty() ? "" : "<h2>The least used GPUs</h2>\n" + html_table(rows);
}

}  // namespace

std::string history_page(const JobView& job, const JobUsage& usage) {
  std::string body = html_table(status_rows(job), /*has_header=*/false);
  if (const auto& cause = job.status.cause) {
    if (!cause->stacks.empty())
      body += "<h2>Where its ranks were</h2>\n" + html_table(stack_rows(cause->stacks), false);
    if (!cause->traceback.empty()) body += "<pre>";
    for (const auto& line : cause->traceback) body += html_text(line) + "\n";
    if (!cause->traceback.empty()) body += "</pre>\n";
  }

  const Timeline timeline(usage);
  const std::string charts =
      timeline.chart("GPU use, %", of_gpus(&GpuUsage::percent, 1), 100) +
      timeline.chart("GPU memory, GiB", of_gpus(&GpuUsage::memory_mib, 1024)) + loss_chart(usage) +
      timeline.chart("CPU use of the hosts, %", of_host(&UsageSample::cpu_percent, 1), 100) +
      timeline.chart("Memory of the hosts, GiB", of_host(&UsageSample::memory_mib, 1024)) +
      timeline.chart("Received, MB/s", of_host(&UsageSample::received_rate, 1e6)) +
      timeline.chart("Sent, MB/s", of_host(&UsageSample::sent_rate, 1e6));
  body += "<h2>History</h2>\n<p>";
  body += charts.empty() ? "Hosts take a sample every 10 s, and have none yet."
                         : "Each line is the mean over all GPUs or hosts, and its band reaches "
                           "from the lowest to the highest.";
  if (!usage.absent_hosts.empty())
    body +=
        html_text(format_text(" The samples of {} are missing.", fold_names(usage.absent_hosts)));
  body += "</p>\n" + charts + least_used_gpus(usage);
  return html_page("Job " + (job.job.name.empty() ? job.job.id : job.job.name), body);
}

}  // namespace clusterctl

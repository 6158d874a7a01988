// What `check --deep` found. Rates are in bytes, or operations, a second.
#pragma once

#include "clusterctl/health/rules/report.hpp"

namespace clusterctl {

// Of fewer, the median does not tell which is the odd one.
inline constexpr size_t fewest_to_compare = 3;

struct DeviceMeasure {
  std::optional<int> gpu;  // None for the CPU.
  std::string model;
  double flops = 0;
  std::optional<double> copy_rate;
  int64_t wrong = 0;
};

struct PairMeasure {
  size_t first = 0;  // Places in the fleet.
  size_t second = 0;
  double rate = 0;  // Bus bandwidth.
  std::string transport;
  std::string error;
};

// A host's best, beside that of its like.
struct Score {
  double rate = 0;
  double usual = 0;
  bool is_slow = false;
};

struct HostMeasures {
  std::vector<DeviceMeasure> devices;
  std::optional<double> inside_rate;
  std::string inside_transport;
  std::optional<Score> tcp;
  std::optional<Score> between;
};

struct Measures {
  std::string network;
  std::vector<HostMeasures> hosts;  // One for each report.
  std::vector<PairMeasure> tcp;
  std::vector<PairMeasure> between;
};

// Adds the findings.
void judge_measures(const Measures& measures, Reports& reports);

std::string bits_text(double bytes_per_s);   // "9.4 Gb/s"
std::string bytes_text(double bytes_per_s);  // "228 GB/s"
std::string flops_text(double flops);

}  // namespace clusterctl

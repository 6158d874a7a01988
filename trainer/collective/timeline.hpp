#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "trainer/collective/moment.hpp"

namespace clusterctl::trainer {

enum class Track { steps, compute, exchange, exchange_phases };

// What one rank did when, as events of the Trace Event Format. Any thread may add to it.
class Timeline {
public:
  // Time 0 is now, so the ranks should make theirs together.
  Timeline(int rank, c10::Device device);

  // `name` must need no escaping in JSON.
  void add(Track track, std::string name, Moment begin, Moment end);

  // Ends the recording. Each event is followed by a comma.
  std::string take_events();

private:
  struct Span {
    Track track;
    std::string name;
    Moment begin;
    Moment end;
  };

  double microseconds_of(const Moment& moment) const;

  int rank_;
  Moment origin_;
  std::mutex mutex_;
  std::vector<Span> spans_;
};

// A whole trace file, from the events of every rank.
std::string trace_of(std::string events);

}  // namespace clusterctl::trainer

#pragma once

#include <map>

#include "clusterctl/remote/fleet/fleet.hpp"
#include "common/model/measure_requests.hpp"

namespace clusterctl {

// Measures TCP between hosts, with nothing but their agents.
class BandwidthTests {
public:
  struct End {
    size_t host;  // Its place in the fleet.
    std::string address;
  };

  explicit BandwidthTests(Fleet& fleet) : fleet_(fleet) {}

  // Bytes a second, in the slower direction while both are full. That is the bus bandwidth of an
  // all-reduce between the two. Neither may be in another call meanwhile. Throws Error.
  Task<double> measure(End from, End to, Duration window);

private:
  Fleet& fleet_;
  std::map<size_t, ProbeTarget> listeners_;
};

}  // namespace clusterctl

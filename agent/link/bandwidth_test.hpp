// Measures a path between two hosts by filling it both ways.
#pragma once

#include "common/async/loop.hpp"
#include "common/model/measure_requests.hpp"

namespace clusterctl {

// Runs until it is cancelled.
Task<> answer_bandwidth_tests(Fd listening_socket, std::string token);

// Throws Error when there is no path.
Task<Throughput> test_bandwidth(TestBandwidth request);

}  // namespace clusterctl

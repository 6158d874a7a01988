#include "trainer/model/network.hpp"

#include <stdexcept>

namespace clusterctl::trainer {

std::unique_ptr<Network> make_network(const NetworkSpec& spec) {
  for (const auto make_member : {make_resnet, make_squeezenet}) {
    if (auto network = make_member(spec)) return network;
  }
  throw std::invalid_argument("no such model: " + spec.name);
}

}  // namespace clusterctl::trainer

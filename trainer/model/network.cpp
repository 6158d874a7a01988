#include "trainer/model/network.hpp"

#include <stdexcept>

namespace clusterctl::trainer {

std::unique_ptr<Network> make_network(const NetworkSpec& spec) {
#define CLUSTERCTL_MODEL(model, family, ...) \
  if (spec.name == #model) return make_##family(spec);
#include "common/model/models.def"
  throw std::invalid_argument("no such model: " + spec.name);
}

}  // namespace clusterctl::trainer

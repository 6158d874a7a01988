// A build without zlib and a JSON parser can neither write checkpoints nor read them.
#include "common/safetensors/checksum.hpp"
#include "common/safetensors/header.hpp"
#include "common/text/error.hpp"

namespace clusterctl {
namespace {

Error no_libraries() {
  return Error("this trainer was built without zlib and nlohmann_json",
               "use one that `./dev build` or `./dev build-cuda` builds");
}

}  // namespace

TensorTable parse_safetensors(std::string_view /*content*/) {
  throw no_libraries();
}

void Checksum::add(std::string_view /*bytes*/) {
  throw no_libraries();
}

std::string Checksum::digits() const {
  throw no_libraries();
}

bool has_checksum(std::string_view /*content*/) {
  throw no_libraries();
}

bool checksum_holds(std::string_view /*content*/) {
  throw no_libraries();
}

}  // namespace clusterctl

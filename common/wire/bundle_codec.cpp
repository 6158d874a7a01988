#include "common/model/bundle_requests.hpp"
#include "common/wire/bundle_keys.hpp"
#include "common/wire/codec_definition.hpp"

namespace clusterctl {

template struct Codec<AssembleBundle>;
template struct Codec<Bundle>;
template struct Codec<BundlePlace>;
template struct Codec<FindBundle>;

}  // namespace clusterctl

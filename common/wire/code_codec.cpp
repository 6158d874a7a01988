#include "common/model/code_requests.hpp"
#include "common/wire/reflect.hpp"

namespace clusterctl {

template struct Codec<BlobList>;
template struct Codec<BlobPieces>;
template struct Codec<FindMissingBlobs>;
template struct Codec<ReadBlobs>;
template struct Codec<ReadSnapshot>;
template struct Codec<Snapshot>;

}  // namespace clusterctl

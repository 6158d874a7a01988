#include "common/model/code_requests.hpp"
#include "common/wire/codec_definition.hpp"
#include "common/wire/snapshot_keys.hpp"

namespace clusterctl {

template struct Codec<BlobList>;
template struct Codec<BlobPieces>;
template struct Codec<FindMissingBlobs>;
template struct Codec<FolderCopy>;
template struct Codec<ReadBlobs>;
template struct Codec<ReadSnapshot>;
template struct Codec<Snapshot>;

}  // namespace clusterctl

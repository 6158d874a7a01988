#include "common/model/generation_requests.hpp"
#include "common/model/result_requests.hpp"
#include "common/wire/codec_definition.hpp"
#include "common/wire/job_keys.hpp"

namespace clusterctl {

template struct Codec<ContentOffer>;
template struct Codec<DownloadContent>;
template struct Codec<FilePart>;
template struct Codec<GenerationInfo>;
template struct Codec<ListGenerations>;
template struct Codec<ListResults>;
template struct Codec<MarkDelivered>;
template struct Codec<MarkFetched>;
template struct Codec<OfferContent>;
template struct Codec<PullContent>;
template struct Codec<ReadContent>;
template struct Codec<ReadFiles>;
template struct Codec<ReadManifest>;
template struct Codec<ResultFolders>;
template struct Codec<StoreManifest>;
template struct Codec<StoredGenerations>;

}  // namespace clusterctl

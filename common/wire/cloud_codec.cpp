#include "common/model/channel_requests.hpp"
#include "common/model/host_end.hpp"
#include "common/model/image_requests.hpp"
#include "common/wire/codec_definition.hpp"
#include "common/wire/job_keys.hpp"

namespace clusterctl {

template struct Codec<AskHostEnd>;
template struct Codec<ChannelMarker>;
template struct Codec<ChannelPlace>;
template struct Codec<EndNotice>;
template struct Codec<HostEnd>;
template struct Codec<ImageDigest>;
template struct Codec<ResolveImage>;
template struct Codec<DownloadChannel>;
template struct Codec<ImagePlace>;
template struct Codec<LoadImage>;
template struct Codec<PrepareChannel>;
template struct Codec<LocateImage>;
template struct Codec<LocateArchives>;
template struct Codec<ArchivesPlace>;
template struct Codec<ProbeS3>;
template struct Codec<PullImage>;
template struct Codec<RemoveImageArchive>;
template struct Codec<S3Access>;
template struct Codec<MarkChannelComplete>;

}  // namespace clusterctl

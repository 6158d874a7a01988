#include "common/model/measure_requests.hpp"
#include "common/wire/codec_definition.hpp"
#include "common/wire/job_keys.hpp"

namespace clusterctl {

template struct Codec<TestBandwidth>;
template struct Codec<GatherPrivileged>;
template struct Codec<PrivilegedReply>;
template struct Codec<ListenForBandwidthTests>;
template struct Codec<Load>;
template struct Codec<SampleLoad>;
template struct Codec<Throughput>;

}  // namespace clusterctl

#include "common/model/rank_requests.hpp"
#include "common/wire/codec_definition.hpp"
#include "common/wire/stack_keys.hpp"
#include "common/wire/usage_keys.hpp"

namespace clusterctl {

template struct Codec<DescribeRank>;
template struct Codec<ForwardPort>;
template struct Codec<GpuTotals>;
template struct Codec<HostStacks>;
template struct Codec<HostUsage>;
template struct Codec<RankSetting>;
template struct Codec<ReadStacks>;
template struct Codec<ReadUsage>;
template struct Codec<TerminalSize>;
template struct Codec<TunnelMessage>;
template struct Codec<UsageHistory>;

}  // namespace clusterctl

#include "common/model/step_requests.hpp"
#include "common/wire/codec_definition.hpp"

namespace clusterctl {

template struct Codec<ApplyStep>;
template struct Codec<DescribeHost>;
template struct Codec<OsFacts>;
template struct Codec<LocateRuntime>;
template struct Codec<RuntimePlace>;
template struct Codec<MarkRuntimeComplete>;
template struct Codec<StepResult>;
template struct Codec<ListRunningJobs>;
template struct Codec<RunningJobs>;

}  // namespace clusterctl

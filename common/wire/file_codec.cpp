#include "common/model/data_requests.hpp"
#include "common/model/file_requests.hpp"
#include "common/model/job_requests.hpp"
#include "common/wire/codec_definition.hpp"
#include "common/wire/job_keys.hpp"

namespace clusterctl {

template struct Codec<DataEntries>;
template struct Codec<DataPlace>;
template struct Codec<DataSummary>;
template struct Codec<Freed>;
template struct Codec<JobFiles>;
template struct Codec<NoteLaterAttempt>;
template struct Codec<LaterAttempt>;
template struct Codec<RemoveJobs>;
template struct Codec<ListData>;
template struct Codec<ListJobFiles>;
template struct Codec<LocateData>;
template struct Codec<RequireFile>;
template struct Codec<ScanData>;
template struct Codec<StoreWeights>;
template struct Codec<StoredWeights>;

}  // namespace clusterctl

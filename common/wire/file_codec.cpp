#include "common/model/data_requests.hpp"
#include "common/model/file_requests.hpp"
#include "common/wire/reflect.hpp"

namespace clusterctl {

template struct Codec<DataEntries>;
template struct Codec<DataPlace>;
template struct Codec<DataSummary>;
template struct Codec<FilePiece>;
template struct Codec<Freed>;
template struct Codec<JobFiles>;
template struct Codec<MarkFetched>;
template struct Codec<RemoveJobs>;
template struct Codec<ListData>;
template struct Codec<ListJobFiles>;
template struct Codec<LocateData>;
template struct Codec<ReadFilePiece>;
template struct Codec<ScanData>;
template struct Codec<StoreWeights>;
template struct Codec<StoredWeights>;

}  // namespace clusterctl

// Looking at this host's copy of a data set. Each runs on a thread, because a mount may hang.
#pragma once

#include "common/async/task.hpp"
#include "common/model/data_requests.hpp"

namespace clusterctl {

Task<DataPlace> locate_data(const LocateData& request);
Task<DataSummary> scan_data(ScanData request);
Task<DataEntries> list_data(ListData request);

}  // namespace clusterctl

#pragma once

#include "common/generations/file_stream.hpp"
#include "common/model/result_requests.hpp"

namespace clusterctl {

// Each record has two more numbers: the file's stamp, and its FileState. It has a hash only if the
// file is as this host's last generation had it.
WithText<ResultFolders> list_results(const ListResults& request);

}  // namespace clusterctl

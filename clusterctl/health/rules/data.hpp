// Where two hosts' copies of a data set differ.
#pragma once

#include <optional>

#include "common/model/data_requests.hpp"

namespace clusterctl {

enum class Mismatch { missing, extra, size, content };

struct DataDifference {
  std::string name;
  Mismatch mismatch = Mismatch::missing;
};

// A difference of content is given only when there is no plainer one, since the samples of copies
// of unequal size may be of other files.
std::optional<DataDifference> first_difference(const std::vector<DataEntry>& usual,
                                               const std::vector<DataEntry>& outlier);

// "it lacks train/cat/1.jpg"
std::string describe(const DataDifference& difference);

}  // namespace clusterctl

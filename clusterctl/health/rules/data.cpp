#include "clusterctl/health/rules/data.hpp"

#include <map>

namespace clusterctl {

std::optional<DataDifference> first_difference(const std::vector<DataEntry>& usual,
                                               const std::vector<DataEntry>& outlier) {
  std::map<std::string, const DataEntry*> unmatched;
  for (const DataEntry& entry : outlier) unmatched[entry.name] = &entry;
  std::optional<DataDifference> in_content;
  for (const DataEntry& entry : usual) {
    const auto sibling = unmatched.extract(entry.name);
    if (!sibling) return DataDifference{entry.name, Mismatch::missing};
    if (sibling.mapped()->size != entry.size) return DataDifference{entry.name, Mismatch::size};
    if (sibling.mapped()->content != entry.content && !in_content) {
      in_content = {entry.name, Mismatch::content};
    }
  }
  if (!unmatched.empty()) return DataDifference{unmatched.begin()->first, Mismatch::extra};
  return in_content;
}

std::string describe(const DataDifference& difference) {
  switch (difference.mismatch) {
    case Mismatch::missing:
      return "it lacks " + difference.name;
    case Mismatch::extra:
      return "it also has " + difference.name;
    case Mismatch::size:
      return difference.name + " has another size";
    case Mismatch::content:
      break;
  }
  return difference.name + " has other content";
}

}  // namespace clusterctl

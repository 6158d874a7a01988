#include "clusterctl/health/rules/checks.hpp"
#include "clusterctl/health/rules/outliers.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

bool check_image(HostReport& report) {
  const auto& image = report.facts->environment.image;
  if (!image || !image->id.empty()) return true;
  report.findings.push_back(
      {"image.missing", Severity::warn, format_text("it lacks the image {}", image->name),
       "a job pulls it first; without a registry, use clusterctl image push --to-hosts", true});
  return false;
}

void compare_images(Reports& reports) {
  constexpr size_t digits = 12;
  std::vector<Reading> ids;
  for (auto& report : reports) {
    if (!report.facts || !report.facts->environment.image) continue;
    const std::string& id = report.facts->environment.image->content;
    if (!id.empty()) ids.push_back({&report, id.substr(0, digits)});
  }
  for (const auto& outlier : outliers_of(ids)) {
    outlier.host->findings.push_back(
        {"image.differs", Severity::fail,
         format_text("its image of that name has the content {}, against {} on {}", outlier.value,
                     outlier.usual, counted(outlier.usual_hosts, "other host")),
         "pull or push it again, or give each build a tag of its own"});
  }
}

}  // namespace clusterctl

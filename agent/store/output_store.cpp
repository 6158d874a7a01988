#include "agent/store/output_store.hpp"

#include "agent/store/layout.hpp"
#include "common/os/files.hpp"

namespace clusterctl {

std::string make_job_folder(const std::string& job_id) {
  return make_store_folder("jobs/" + job_id);
}

std::string archives_of(const std::string& job_folder) {
  return job_folder + "/archives";
}

ArchivesPlace locate_archives(const std::string& job_id) {
  for (const auto& store : job_stores()) {
    const std::string folder = archives_of(store + "/" + job_id);
    if (is_folder(folder)) return {folder};
  }
  return {};
}

}  // namespace clusterctl

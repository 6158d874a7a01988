#include "common/os/cache.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <chrono>
#include <filesystem>

#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

// Over NFS, a folder's lock does not show on other machines.
constexpr int64_t min_age_us = std::chrono::microseconds(std::chrono::hours(24)).count();

bool is_abandoned(const std::string& path) {
  if (wall_clock_us() - examine_file(path).modified_us < min_age_us) return false;
  const Fd folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  return folder && ::flock(folder.get(), LOCK_EX | LOCK_NB) == 0;
}

}  // namespace

std::string cache_folder(const std::string& name) {
  const std::string named = variable("XDG_CACHE_HOME");
  std::string folder =
      format_text("{}/clusterctl/{}", named.empty() ? home_folder() + "/.cache" : named, name);
  if (!make_private_folders(folder)) throw_errno("cannot make " + folder, "set XDG_CACHE_HOME");
  return folder;
}

Strings scratch_in_cache(const std::string& name) {
  const std::string parent = cache_folder(name + "/.scratch");
  for (const auto& entry : list_folder(parent)) {
    const std::string path = format_text("{}/{}", parent, entry);
    std::error_code ignored;
    if (is_abandoned(path)) std::filesystem::remove_all(path, ignored);
  }
  return {parent};
}

}  // namespace clusterctl

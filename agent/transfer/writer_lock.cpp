#include "agent/transfer/writer_lock.hpp"

#include <unistd.h>

#include <filesystem>

#include "common/os/files.hpp"
#include "common/transfer/manifest.hpp"

namespace clusterctl {

WriterLock::WriterLock(const std::string& folder, const std::string& push_id, int member) {
  const std::string link = format_text("{}{}{}", folder, claim_prefix, push_id);
  if (::symlink(std::to_string(member).c_str(), link.c_str()) != 0) {
    std::error_code absent;
    const auto first = parse_integer(std::filesystem::read_symlink(link, absent).string());
    if (first && *first != member) other_writer_ = static_cast<int>(*first);
    return;
  }
  own_link_ = link;
  // Those of killed agents. A push that still runs loses only the saving.
  for (const auto& name : list_folder(folder)) {
    if (name.starts_with(claim_prefix) && folder + name != link) ::unlink((folder + name).c_str());
  }
}

WriterLock::~WriterLock() {
  if (own_link_.empty() || ::unlink(own_link_.c_str()) == 0) return;
  // The copy has given the folder a read-only mode.
  namespace fs = std::filesystem;
  std::error_code ignored;
  const std::string folder = parent_folder(own_link_);
  const fs::perms mode = fs::status(folder, ignored).permissions();
  if (ignored || (mode & fs::perms::owner_write) != fs::perms::none) return;
  fs::permissions(folder, mode | fs::perms::owner_write, ignored);
  ::unlink(own_link_.c_str());
  fs::permissions(folder, mode, ignored);
}

}  // namespace clusterctl

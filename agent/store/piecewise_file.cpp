#include "agent/store/piecewise_file.hpp"

#include <map>

#include "common/os/atomic_file.hpp"

namespace clusterctl {

bool store_piece(const std::string& path, int64_t file_bytes, int64_t offset,
                 std::string_view piece) {
  static std::map<std::string, AtomicFile> drafts;
  if (offset == 0) drafts.erase(path);
  AtomicFile& draft = drafts.try_emplace(path, path, AtomicFile::for_owner).first->second;
  if (draft.size() != offset)
    throw Error("the upload of " + path + " was interrupted", "try again");
  draft.append(piece);
  if (draft.size() < file_bytes) return false;
  draft.commit_unsynced(path);
  drafts.erase(path);
  return true;
}

}  // namespace clusterctl

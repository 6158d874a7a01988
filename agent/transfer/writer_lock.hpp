#pragma once

#include <optional>
#include <string>

namespace clusterctl {

// Tells the hosts of one push that share a folder which of them writes it: the first to make a
// certain link there. Mount tables could not tell that, since one export goes by many names.
class WriterLock {
public:
  WriterLock(const std::string& folder, const std::string& push_id, int member);
  WriterLock(const WriterLock&) = delete;
  WriterLock& operator=(const WriterLock&) = delete;
  ~WriterLock();

  // The member that was first, unless it is this one.
  std::optional<int> other_writer() const { return other_writer_; }

private:
  std::string own_link_;
  std::optional<int> other_writer_;
};

}  // namespace clusterctl

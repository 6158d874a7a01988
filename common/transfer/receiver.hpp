// The receiving end.
#pragma once

#include "common/transfer/comparison.hpp"
#include "common/transfer/source.hpp"

namespace clusterctl {

// The sender failed, or files changed under us. Another try may succeed.
class CopyFault : public Error {
public:
  using Error::Error;
};

// Each file is written beside its place, checked chunk by chunk, and renamed. What was written
// stays if the copy is cut short, and the next one goes on from there.
class Receiver {
public:
  Receiver(Manifest manifest, Target target)
      : manifest_(std::move(manifest)), target_(std::move(target)) {}

  const Manifest& manifest() const { return manifest_; }
  const Target& target() const { return target_; }

  Task<Difference> compare();
  // Makes the folder that holds the whole copy, and returns it.
  std::string make_top_folder();
  // Asks for what the last comparison found lacking. Throws CopyFault, or Error for our own
  // problem.
  Task<> receive(RpcStream& sender, Tally received);
  // The files that changed at the sender, where the target goes past such faults.
  const Strings& skipped() const { return skipped_; }

  // For passing the files on while they arrive.
  Task<std::string> locate(Chunk chunk);

private:
  class Feed;

  void make_folder(size_t index);
  Task<> write_file(size_t index, Feed& feed);
  void link_from_dest(const Entry& entry) const;
  void make_link(const Entry& entry) const;
  void set_attributes(size_t index) const;
  void advance(size_t entry, int64_t offset);

  Manifest manifest_;
  Target target_;
  Comparison comparison_;
  std::vector<std::pair<std::string, mode_t>> opened_folders_;  // With the modes that they had.
  // Entries before this one are in place, and so much of its part is written.
  std::pair<size_t, int64_t> reached_{0, 0};
  Strings skipped_;
  Event advanced_;
};

}  // namespace clusterctl

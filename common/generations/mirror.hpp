// A job's newest generation in its place below --output, which is a folder or an S3 prefix:
//
//   generations/content/HASH         what `resume` needs, until the job has succeeded
//   generations/manifests/newest     written once all its content is there
//   generations/manifests/mirrored   the files below, once they are all there
//   generations/manifests/job.json   the job's record
//   checkpoints/, files/, ...        the same files under their own names
//
// An upload that is cut short may mix two saves under their own names, but never in `newest`.
#pragma once

#include "common/async/loop.hpp"
#include "common/generations/content_store.hpp"
#include "common/model/job_host.hpp"

namespace clusterctl {

inline constexpr std::string_view mirror_content = "generations/content";

struct MirrorState {
  std::optional<Generation> newest;
  std::optional<Generation> mirrored;
  std::optional<std::string> record;  // An encoded JobRecord.
};

struct MirroredJob {
  std::vector<JobHost> hosts;
  bool runs_trainer = false;
};

// All throw Error.
class Mirror {
public:
  // Has `put` called for these files, wherever their content is.
  using Uploader = std::function<Task<>(FileVersions)>;

  // Temporary folders go in the first of `scratch` that takes them.
  Mirror(std::string place, Variables aws_settings, Strings scratch);

  Task<MirrorState> read() const;
  Task<> write_record(std::string record) const;
  // Refuses to replace a newer generation. One that `is_last` will never be resumed.
  Task<> publish(MirroredJob job, Generation generation, bool is_last, Uploader upload) const;
  // Copies content from `store` to the files' names, which are relative to the mirror's place.
  Task<> put(ContentStore store, FileVersions files) const;

private:
  Task<> write(std::string name, std::string text) const;
  Task<> remove(Strings names) const;
  bool can_hold(const FileVersion& file) const;

  std::string place_;
  Variables aws_settings_;
  Strings scratch_;
};

}  // namespace clusterctl

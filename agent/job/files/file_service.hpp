#pragma once

#include "agent/job/files/capture.hpp"
#include "agent/store/generation_store.hpp"
#include "common/generations/file_stream.hpp"
#include "common/model/job_requests.hpp"

namespace clusterctl {

// This host's part in keeping a job's files. It serves the supervisor and the job's other hosts,
// and runs in the shim, so that no wait for a disk ever holds up a heartbeat.
class FileService {
public:
  // Throws Error.
  explicit FileService(const StartRunner& start);
  FileService(const FileService&) = delete;
  FileService& operator=(const FileService&) = delete;
  ~FileService();

  int port() const { return port_; }

private:
  Task<> serve(Fd socket);
  Task<WithText<Frame>> answer(Frame request, std::string text, RpcStream& caller);
  Task<WithText<Frame>> answer_in_turn(Frame request, std::string text);

  Task<FolderIdentities> open_folders();
  Task<> track(TrackFolders request);
  Task<std::string> capture();
  Task<Staged> stage(StageGeneration request, std::string files);
  Task<Restored> restore(RestoreFiles request);
  Task<> commit(CommitGeneration request);
  Task<> keep(std::vector<GenerationInfo> generations);
  Task<> set_closed(bool is_closed);
  Task<> upload(FileVersions files);

  // Returns why some are still lacking.
  Task<std::string> pull(FileVersions& lacking, std::vector<ContentSource> sources);
  Task<> pull_from(ContentSource source, FileVersions files);
  Task<> sync(Strings& paths);
  Tracker& tracker() const;

  const StartRunner& start_;
  std::string job_folder_;
  GenerationStore store_;
  Strings own_marks_;  // In folders of the user's.
  TrackFolders tracked_;
  std::unique_ptr<Tracker> tracker_;
  Capture capture_;
  std::string staged_;
  std::vector<int> places_;  // Whose files this host keeps.
  Strings unsynced_content_;
  Strings unsynced_files_;
  Semaphore turn_{1};
  Semaphore uploads_{1};
  int port_ = 0;
  TaskGroup tasks_;
};

}  // namespace clusterctl

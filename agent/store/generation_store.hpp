// One host's share of a job's generations:
//
//   jobs/ID/generations/content/HASH    its own files, and those of the host before it
//   jobs/ID/generations/manifest-A-N    generation N, as of attempt A
//   jobs/ID/generations/index           which of its files the last generation has
//   jobs/ID/generations/unclosed        from an attempt's start, until its last files are taken
//   jobs/ID/generations/delivered       the head of the newest that reached the --output
//
// Where hosts share a home, all but the first use generations.HOSTNAME.
#pragma once

#include "common/generations/content_store.hpp"
#include "common/model/generation_requests.hpp"

namespace clusterctl {

// Writing throws Error.
class GenerationStore {
public:
  GenerationStore(const std::string& job_folder, bool is_hosts_own);
  // The one that this host has, or would get. Makes nothing of the job's.
  static GenerationStore of_job(const std::string& job_id);

  const std::string& folder() const { return folder_; }
  ContentStore content() const { return ContentStore(folder_ + "/content"); }
  StoredGenerations describe() const;
  std::optional<GenerationSummary> summarize() const;

  std::string read_manifest(const GenerationInfo& generation) const;
  void write_manifest(const GenerationInfo& generation, std::string_view records) const;
  void remove_manifest(const GenerationInfo& generation) const;

  // Its records have two more numbers: the file's stamp, and its FileState.
  std::optional<std::string> read_index() const;
  void write_index(const GenerationInfo& generation, std::string_view records) const;

  void set_closed(bool is_closed) const;
  void mark_delivered(const GenerationInfo& generation) const;

private:
  void write(const std::string& name, std::string_view head, std::string_view records) const;

  std::string folder_;
};

}  // namespace clusterctl

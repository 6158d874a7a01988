// What a host may be asked about the files that a job wrote. A list of files can outgrow a frame
// and hold names that are not UTF-8, so each of these requests and replies is followed by a text.
#pragma once

#include "common/model/generation_info.hpp"
#include "common/model/replies.hpp"
#include "common/model/transfer_requests.hpp"

namespace clusterctl {

struct StoredGenerations {
  static constexpr std::string_view kind = "stored_generations";
  std::vector<GenerationInfo> generations;  // The newest first.
  std::optional<GenerationInfo> delivered;  // The newest that reached the --output.
  std::optional<GenerationInfo> on_disk;    // What the host's own folders last matched.
  bool is_closed = true;                    // No save was cut short there since.
  std::string content_folder;
  int64_t free_bytes = 0;
};

struct ListGenerations {
  static constexpr std::string_view kind = "list_generations";
  using Reply = StoredGenerations;
  std::string job_id;
  bool lists_content = false;  // As the reply's text, with a line for each hash.
};

// The reply's text is the manifest.
struct ReadManifest {
  static constexpr std::string_view kind = "read_manifest";
  using Reply = Done;
  std::string job_id;
  GenerationInfo generation;
};

// Its text is the manifest.
struct StoreManifest {
  static constexpr std::string_view kind = "store_manifest";
  using Reply = Done;
  std::string job_id;
};

// One piece of a file. The last says whether the pieces make up one whole version.
struct FilePart {
  static constexpr std::string_view kind = "file_part";
  bool is_last = false;
  std::string problem;
  bool is_changing = false;  // So another try may succeed.
  bool is_gone = false;
  int64_t stamp = 0;
  std::string attachment;
};

// Its text lists versions of files, and the parts of each precede the reply.
struct ReadContent {
  static constexpr std::string_view kind = "read_content";
  using Reply = Done;
  std::string job_id;
};

// The same for files that are named by their full paths.
struct ReadFiles {
  static constexpr std::string_view kind = "read_files";
  using Reply = Done;
};

struct ContentOffer {
  static constexpr std::string_view kind = "content_offer";
  Offer offer;
};

// Answers other hosts' `ReadContent` until the controller hangs up.
struct OfferContent {
  static constexpr std::string_view kind = "offer_content";
  using Reply = ContentOffer;
  std::string job_id;
  std::string secret;
};

// Its text lists versions of files.
struct PullContent {
  static constexpr std::string_view kind = "pull_content";
  using Reply = Done;
  std::string job_id;
  std::string secret;
  Offer source;
};

struct DownloadContent {
  static constexpr std::string_view kind = "download_content";
  using Reply = Done;
  std::string job_id;
  std::string output;  // The job's own place in S3.
  Variables aws_settings;
};

struct MarkDelivered {
  static constexpr std::string_view kind = "mark_delivered";
  using Reply = Done;
  std::string job_id;
  GenerationInfo generation;
};

// Its text has a line for each content that `fetch` has brought, and the reply's for all so far.
struct MarkFetched {
  static constexpr std::string_view kind = "mark_fetched";
  using Reply = Done;
  std::string job_id;
};

}  // namespace clusterctl

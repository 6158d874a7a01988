// What the controller may ask an agent about a job's channels and its --output.
#pragma once

#include "common/model/data_channel.hpp"
#include "common/model/replies.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// What the plan gives the trainer as --data. Each host puts the place of its own copy there.
inline constexpr std::string_view channel_path_prefix = "~/.clusterctl/data/";

// Names the copy that holds only that shard.
inline std::string shard_version(const std::string& version, Shard shard) {
  if (shard.count == 1) return version;
  return version + "-" + std::to_string(shard.index) + "of" + std::to_string(shard.count);
}

struct ChannelSize {
  static constexpr bool is_stored = true;
  int64_t files = 0;
  int64_t bytes = 0;

  bool operator==(const ChannelSize&) const = default;
};

// Stored beside a copy that is whole.
struct ChannelMarker {
  static constexpr bool is_stored = true;
  int format = 1;
  ChannelSize size;
};

struct ChannelPlace {
  static constexpr std::string_view kind = "channel_place";
  std::string folder;
  std::string link_dest;  // An earlier version of the same source.
  bool is_complete = false;
  std::string shortage;  // Of room for what the folder lacks.
};

// Checks the host's copy, or chooses a place for one.
struct PrepareChannel {
  static constexpr std::string_view kind = "prepare_channel";
  using Reply = ChannelPlace;
  std::string version;
  ChannelSize size;  // Nothing when the source cannot be listed.
  bool only_looks = false;
};

// Marks a copy as whole, and makes it read-only.
struct MarkChannelComplete {
  static constexpr std::string_view kind = "complete_channel";
  using Reply = Done;
  std::string version;
};

struct S3Access {
  static constexpr std::string_view kind = "s3_access";
  std::string problem;  // Empty when there is none.
};

// Copies it from S3, and marks it complete. Refused for what another way of copying would meet too.
struct DownloadChannel {
  static constexpr std::string_view kind = "download_channel";
  using Reply = S3Access;
  DataChannel channel;
  Shard shard;
  Variables aws_settings;
};

struct ProbeS3 {
  static constexpr std::string_view kind = "probe_s3";
  using Reply = S3Access;
  std::string uri;
  Variables aws_settings;
  bool writes = false;
};

inline constexpr std::string_view model_archive = "model.tar.gz";
inline constexpr std::string_view output_archive = "output.tar.gz";

struct ArchivesPlace {
  static constexpr std::string_view kind = "archives_place";
  std::string folder;  // On the first host once the job has ended, and otherwise empty.
};

struct LocateArchives {
  static constexpr std::string_view kind = "locate_archives";
  using Reply = ArchivesPlace;
  std::string job_id;
};

}  // namespace clusterctl

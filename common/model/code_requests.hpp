// How a --workdir travels. Hosts keep each file's content, a blob, under its hash, so only what is
// new to a host is sent. A snapshot is the list of files, and is a blob itself.
#pragma once

#include "common/model/replies.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

struct Blob {
  static constexpr bool is_stored = true;
  std::string sha256;
  int64_t bytes = 0;
};

struct SnapshotFile {
  static constexpr bool is_stored = true;
  std::string name;  // A relative path.
  Blob blob;
  bool executable = false;
  std::string link;  // A symbolic link's target. It then has no blob.
};

inline constexpr int snapshot_format = 1;

struct Snapshot {
  static constexpr bool is_stored = true;
  static constexpr std::string_view kind = "snapshot";
  int format = snapshot_format;
  std::vector<SnapshotFile> files;
};

// Of an image's WORKDIR.
struct FolderCopy {
  Snapshot snapshot;
  Strings empty_folders;
  bool is_whole = true;
};

// Refused by a host that lacks the snapshot or one of its blobs.
struct ReadSnapshot {
  static constexpr std::string_view kind = "read_snapshot";
  using Reply = Snapshot;
  std::string sha256;
};

struct BlobList {
  static constexpr std::string_view kind = "blob_list";
  std::vector<Blob> blobs;
};

struct FindMissingBlobs {
  static constexpr std::string_view kind = "find_missing_blobs";
  using Reply = BlobList;
  std::vector<Blob> blobs;
};

struct BlobPiece {
  Blob blob;
  int64_t offset = 0;
  int64_t bytes = 0;
};

// The attachment holds the pieces, one after the other. Those of one blob come in order.
struct BlobPieces {
  static constexpr std::string_view kind = "blob_pieces";
  using Reply = Done;  // Sent to a host, they are stored.
  std::vector<BlobPiece> pieces;
  std::string attachment;
};

struct ReadBlobs {
  static constexpr std::string_view kind = "read_blobs";
  using Reply = BlobPieces;
  std::vector<BlobPiece> pieces;
};

}  // namespace clusterctl

#pragma once

#include "common/text/strings.hpp"

namespace clusterctl {

inline constexpr std::string_view s3_scheme = "s3://";

inline bool is_s3(std::string_view place) {
  return place.starts_with(s3_scheme);
}

struct DataChannel {
  static constexpr bool is_stored = true;
  std::string name;
  std::string source;  // An S3 prefix, or a folder on the controller.
  bool is_piped = false;
  std::string version;  // "HASH-HASH", of the source's name and of its content.
  bool is_sharded = false;
};

// One host's part of a channel: of its files in the order of their names, each `count`th.
struct Shard {
  int index = 0;
  int count = 1;

  template <class T>
  std::vector<T> of(std::vector<T> files) const {
    std::vector<T> part;
    for (size_t i = index; i < files.size(); i += count) part.push_back(std::move(files[i]));
    return part;
  }
};

}  // namespace clusterctl

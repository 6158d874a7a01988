// What the controller may ask an agent about a data set.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace clusterctl {

struct DataPlace {
  static constexpr std::string_view kind = "data_place";
  std::string identity;  // Hosts with equal ones see the very same files.
};

struct LocateData {
  static constexpr std::string_view kind = "locate_data";
  using Reply = DataPlace;
  std::string folder;
};

struct DataSummary {
  static constexpr std::string_view kind = "data_summary";
  int64_t classes = 0;
  int64_t images = 0;
  int64_t validation_images = 0;
  uint64_t digest = 0;  // Of every name and size, and of the content of some files.
  std::vector<std::string> notes;
};

struct ScanData {
  static constexpr std::string_view kind = "scan_data";
  using Reply = DataSummary;
  std::string folder;
};

// A class, such as "train/cat", or one of its files.
struct DataEntry {
  std::string name;
  uint64_t size = 0;     // A file's bytes, or a digest of a class's names and sizes.
  uint64_t content = 0;  // A digest of what was sampled.
};

struct DataEntries {
  static constexpr std::string_view kind = "data_entries";
  std::vector<DataEntry> entries;
};

// Details of the last scan, to find where two copies differ.
struct ListData {
  static constexpr std::string_view kind = "list_data";
  using Reply = DataEntries;
  std::string part;  // A class to list the files of; empty to list the classes.
};

}  // namespace clusterctl

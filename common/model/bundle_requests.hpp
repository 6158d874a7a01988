// A bundle is a folder that the controller has built for a job: a Python environment, or models. It
// is made of packages, which each machine stores once, by their hash.
#pragma once

#include "common/model/replies.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

struct Package {
  static constexpr bool is_stored = true;
  std::string id;
  std::string name;
  std::string version;
  int64_t bytes = 0;
};

// What an environment is built for.
struct Platform {
  static constexpr bool is_stored = true;
  std::string architecture;  // Empty for a bundle that suits any host.
  int glibc_minor = 0;
  int cuda = 0;  // The newest that the GPUs and their driver run, such as 1206. 0 without GPUs.

  bool operator==(const Platform&) const = default;
};

inline constexpr int bundle_format = 1;

struct Bundle {
  static constexpr bool is_stored = true;
  int format = bundle_format;
  std::string id;
  Platform platform;
  int cuda_major = 0;             // That its libraries need.
  std::vector<Package> packages;  // Where two have one file, the later wins.

  int64_t bytes() const {
    int64_t total = 0;
    for (const Package& package : packages) total += package.bytes;
    return total;
  }
};

// No host has this one. It stands for an environment that is yet to be built.
inline constexpr std::string_view unbuilt_bundle = "unbuilt";

// Where ranks start. Packages that are installed from the --workdir are found through it.
inline constexpr const char* workdir_variable = "CLUSTERCTL_WORKDIR";

struct BundlePlace {
  static constexpr std::string_view kind = "bundle_place";
  std::string packages_folder;
  std::optional<Bundle> bundle;  // If the host has it whole.
  Strings lacking;               // Of the packages that were asked about.
};

// Counts as a use, which keeps `clean` from removing what is there.
struct FindBundle {
  static constexpr std::string_view kind = "find_bundle";
  using Reply = BundlePlace;
  std::string id;
  Strings packages;
};

// Once its lacking packages have been pushed.
struct AssembleBundle {
  static constexpr std::string_view kind = "assemble_bundle";
  using Reply = Done;
  Bundle bundle;
};

}  // namespace clusterctl

// The bundles of one machine, be it a host or the controller:
//
//   packages/ID/        a package's files, by their paths in a bundle
//   packages/ID.whole   says that they have all arrived
//   bundles/ID/         hard links to the files of its packages
//   bundles/ID.json     its list of packages, written once the folder is whole
#pragma once

#include <set>

#include "common/model/bundle_requests.hpp"

namespace clusterctl {

class BundleStore {
public:
  explicit BundleStore(std::string root) : root_(std::move(root)) {}

  std::string packages_folder() const { return root_ + "/packages"; }
  std::string package_folder(const std::string& id) const { return packages_folder() + "/" + id; }
  std::string bundle_folder(const std::string& id) const { return root_ + "/bundles/" + id; }

  // These two note the time of this use.
  bool use_package(const std::string& id) const;
  std::optional<Bundle> use_bundle(const std::string& id) const;

  // Waits until the disk has their files.
  void mark_whole(const std::vector<Package>& packages) const;
  // Blocks, also while another host of a shared home does the same. Throws Error.
  void assemble(const Bundle& bundle) const;

  // The folders of the bundles that are not `wanted` and of the packages that no other has, unless
  // they were used since that time. They are no longer whole, and the caller removes them.
  Strings retire_unused(const std::set<std::string>& wanted, int64_t since_us) const;

private:
  std::string root_;
};

// Throws Error for a list of a later format. Nothing if there is none, or it is damaged.
std::optional<Bundle> read_bundle(const std::string& path);

// A hard link, or across filesystems a copy. Throws std::filesystem::filesystem_error.
void link_or_copy(const std::string& source, const std::string& destination);

}  // namespace clusterctl

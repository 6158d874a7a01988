// The packages and bundles that this machine has built, and which input gave each.
#pragma once

#include "common/async/loop.hpp"
#include "common/bundles/store.hpp"

namespace clusterctl {

BundleStore local_store();
// The parent for a TemporaryFolder on its filesystem.
Strings bundle_scratch();

struct PackageSource {
  std::string name;
  std::string version;
  Variables files;     // Where each is now, by its path in a bundle. Links stay links.
  Variables contents;  // More files, or other content for some of those.
};

// Stores each under the hash of its files. Throws Error.
Task<std::vector<Package>> store_packages(std::vector<PackageSource> sources);
// The same for a folder in the scratch, which it moves. Blocks.
Package store_folder(const std::string& folder, Package package);

// Gives the bundle its id, and notes it.
Bundle seal_bundle(Bundle bundle);
// Nothing unless all its packages are here.
std::optional<Bundle> cached_bundle(const std::string& id);

// `input` is all that the user gave, and `target` what it was built for. Without a target, this
// gives the last that was used. A change to a `watched` file or folder makes it give nothing.
Task<std::optional<Bundle>> recall_bundle(std::string input, std::optional<std::string> target);
Task<> remember_bundle(std::string input, std::string target, std::string id, Strings watched = {});

}  // namespace clusterctl

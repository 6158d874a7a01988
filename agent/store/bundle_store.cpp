#include "agent/store/bundle_store.hpp"

#include "agent/store/layout.hpp"
#include "agent/store/removal.hpp"
#include "common/async/thread.hpp"
#include "common/bundles/store.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

constexpr const char* bundle_store_name = "environments";

BundleStore store_to_fill() {
  return BundleStore(store_for_programs() + "/" + bundle_store_name);
}

}  // namespace

std::string bundle_folder(const std::string& id) {
  for (const auto& root : store_folders(bundle_store_name)) {
    if (const BundleStore store(root); store.use_bundle(id)) return store.bundle_folder(id);
  }
  return {};
}

std::string require_bundle(const std::string& id) {
  std::string folder = bundle_folder(id);
  if (!folder.empty()) return folder;
  throw Error("what --requirements or --hf-model put on this host is gone",
              "run clusterctl resume, which sends it again");
}

BundlePlace find_bundle(const FindBundle& request) {
  const BundleStore store = store_to_fill();
  BundlePlace place{store.packages_folder(), store.use_bundle(request.id)};
  for (const auto& id : request.packages) {
    if (!store.use_package(id)) place.lacking.push_back(id);
  }
  return place;
}

Task<> assemble_bundle(AssembleBundle request) {
  const std::function<void()> work = [request] { store_to_fill().assemble(request.bundle); };
  co_await on_a_thread(work);
}

int64_t remove_bundles_except(const std::set<std::string>& ids) {
  int64_t freed = 0;
  const int64_t since_us = wall_clock_us() - launch_wait_limit_us;
  for (const auto& root : store_folders(bundle_store_name)) {
    const BundleStore store(root);
    for (const auto& folder : store.retire_unused(ids, since_us)) {
      const int64_t bytes = remove_tree(folder);
      // A bundle holds only links to their files.
      if (folder.starts_with(store.packages_folder())) freed += bytes;
    }
  }
  return freed;
}

}  // namespace clusterctl

#include "common/bundles/store.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "common/bundles/relocation.hpp"
#include "common/os/files.hpp"
#include "common/os/portable.hpp"
#include "common/text/error.hpp"
#include "common/transfer/manifest.hpp"
#include "common/wire/codec.hpp"

namespace clusterctl {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::minutes assembly_limit(30);

// False if there is no such file. In a container it is read-only.
bool note_use(const std::string& path) {
  return ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0) == 0 || is_file(path);
}

Fd await_lock(const std::string& path) {
  const auto deadline = std::chrono::steady_clock::now() + assembly_limit;
  while (std::chrono::steady_clock::now() < deadline) {
    if (Fd lock = try_lock(path)) return lock;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  throw Error("another process keeps " + path + " locked", "end it, or wait for it");
}

void link_package(const std::string& package, const std::string& bundle) {
  const Strings listed = split(read_file(package + "/" + relocation_list).value_or(""), '\0');
  const std::set<std::string> to_relocate(listed.begin(), listed.end());
  for (const auto& entry : fs::recursive_directory_iterator(package)) {
    const std::string name = entry.path().native().substr(package.size() + 1);
    const std::string path = bundle + "/" + name;
    // Another launch may still be pushing the same files.
    const bool is_draft = entry.path().filename().native().starts_with(part_prefix);
    if (name == relocation_list || is_draft || name.starts_with(claim_prefix)) continue;
    if (!entry.is_symlink() && entry.is_directory()) {
      fs::create_directory(path);
      continue;
    }
    ::unlink(path.c_str());
    if (entry.is_symlink()) {
      fs::create_symlink(relocate(fs::read_symlink(entry).native(), bundle), path);
    } else if (to_relocate.contains(name)) {
      const auto content = read_file(entry.path(), SIZE_MAX);
      if (!content) throw_errno("cannot read " + entry.path().native());
      AtomicFile file(path, static_cast<int>(entry.status().permissions()));
      file.append(relocate(*content, bundle));
      file.commit_unsynced(path);
    } else {
      link_or_copy(entry.path(), path);
    }
  }
}

}  // namespace

std::optional<Bundle> read_bundle(const std::string& path) {
  Bundle bundle;
  try {
    bundle = Codec<Bundle>::decode(read_file(path).value_or(""));
  } catch (const Error&) {
    return std::nullopt;
  }
  if (bundle.format == bundle_format) return bundle;
  throw Error(path + " was written by a later clusterctl", "upgrade this one");
}

void link_or_copy(const std::string& source, const std::string& destination) {
  if (::link(source.c_str(), destination.c_str()) != 0) fs::copy_file(source, destination);
}

bool BundleStore::use_package(const std::string& id) const {
  return note_use(package_folder(id) + ".whole") && is_folder(package_folder(id));
}

std::optional<Bundle> BundleStore::use_bundle(const std::string& id) const {
  const std::string list = bundle_folder(id) + ".json";
  return note_use(list) && is_folder(bundle_folder(id)) ? read_bundle(list) : std::nullopt;
}

void BundleStore::mark_whole(const std::vector<Package>& packages) const {
  sync_filesystem(packages_folder());
  for (const Package& package : packages) {
    const std::string marker = package_folder(package.id) + ".whole";
    AtomicFile(marker, AtomicFile::for_owner).commit_unsynced(marker);
  }
}

void BundleStore::assemble(const Bundle& bundle) const {
  const std::string folder = bundle_folder(bundle.id);
  if (!make_private_folders(parent_folder(folder))) throw_errno("cannot make " + folder);
  const Fd lock = await_lock(folder + ".lock");
  if (use_bundle(bundle.id)) return;
  try {
    fs::remove(folder + ".json");
    fs::remove_all(folder);
    fs::create_directory(folder);
    for (const Package& package : bundle.packages) link_package(package_folder(package.id), folder);
  } catch (const fs::filesystem_error& error) {
    throw Error(error.what(), "free some space there, as clusterctl clean does");
  }
  mark_whole(bundle.packages);
  replace_file(folder + ".json", Codec<Bundle>::encode(bundle));
}

Strings BundleStore::retire_unused(const std::set<std::string>& wanted, int64_t since_us) const {
  Strings retired;
  // A folder without its marker is still being written, or was left so.
  const auto retire = [&](const std::string& folder, const char* marker) {
    if (examine_file(folder).modified_us > since_us ||
        examine_file(folder + marker).modified_us > since_us) {
      return false;
    }
    for (const char* ending : {marker, ".lock"}) ::unlink((folder + ending).c_str());
    retired.push_back(folder);
    return true;
  };
  std::set<std::string> packages;
  for (const auto& id : list_folder(bundle_folder(""))) {
    const std::string folder = bundle_folder(id);
    if (!is_folder(folder)) continue;
    const Bundle bundle = read_bundle(folder + ".json").value_or(Bundle());
    if (!wanted.contains(id) && retire(folder, ".json")) continue;
    for (const Package& package : bundle.packages) packages.insert(package.id);
  }
  for (const auto& id : list_folder(packages_folder())) {
    if (is_folder(package_folder(id)) && !packages.contains(id))
      retire(package_folder(id), ".whole");
  }
  return retired;
}

}  // namespace clusterctl

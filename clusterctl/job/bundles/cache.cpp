#include "clusterctl/job/bundles/cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "clusterctl/job/staging/workdir_listing.hpp"
#include "common/async/thread.hpp"
#include "common/bundles/relocation.hpp"
#include "common/digest/digest.hpp"
#include "common/os/cache.hpp"
#include "common/os/files.hpp"
#include "common/wire/bundle_keys.hpp"
#include "common/wire/codec_definition.hpp"

namespace clusterctl {
namespace {

namespace fs = std::filesystem;

const std::string cache_name = "environments";

struct Resolution {
  std::string bundle;
  Variables stamps;  // By path.
};

std::string short_hash(std::string_view text) {
  return to_hex(sha256(text)).substr(0, 24);
}

std::string hash_and_search(const std::string& path, bool& has_placeholder) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw_errno("cannot read " + path);
  const std::string& placeholder = prefix_placeholder();
  const auto overlap = std::ssize(placeholder);
  int64_t offset = 0;
  return sha256_of_pieces([&] {
    constexpr int64_t piece_bytes = int64_t{1} << 16;
    std::string piece = read_range(file, offset, piece_bytes + overlap);
    has_placeholder = has_placeholder || ::memmem(piece.data(), piece.size(), placeholder.data(),
                                                  placeholder.size()) != nullptr;
    piece.resize(std::min<size_t>(piece.size(), piece_bytes));
    offset += std::ssize(piece);
    return piece;
  });
}

Package store_package(const PackageSource& source) {
  const TemporaryFolder scratch(bundle_scratch());
  const std::string folder = scratch.path() + "/package";
  const auto place = [&](const std::string& name) {
    if (!is_inner_path(name))
      throw Error(format_text("{} installs {} outside the environment", source.name, name));
    fs::create_directories(parent_folder(folder + "/" + name));
    return folder + "/" + name;
  };
  fs::create_directory(folder);
  for (const auto& [name, path] : source.files) {
    if (source.contents.contains(name)) continue;
    fs::is_symlink(path) ? fs::copy_symlink(path, place(name)) : link_or_copy(path, place(name));
  }
  for (const auto& [name, content] : source.contents) {
    AtomicFile file(place(name), content.starts_with("#!") ? 0755 : 0644);
    file.append(content);
    file.commit_unsynced(place(name));
  }
  return store_folder(folder, {.name = source.name, .version = source.version});
}

std::string list_path(const std::string& id) {
  return format_text("{}/{}.json", cache_folder(cache_name + "/lists"), id);
}

std::string resolutions_of(const std::string& input) {
  return cache_folder(cache_name + "/resolutions") + "/" + short_hash(input);
}

Task<std::string> stamp_of_path(std::string path) {
  // By content, so that a checkout which only touches a setup.py brings no newer versions.
  constexpr int64_t small_bytes = int64_t{1} << 20;
  if (is_file(path) && examine_file(path).bytes < small_bytes)
    co_return short_hash(read_file(path).value_or(""));
  Strings names = {""};
  if (is_folder(path)) names = co_await list_unignored(path);
  std::string stamps;
  for (const auto& name : names) {
    const FileFacts file = examine_file(name.empty() ? path : path + "/" + name);
    stamps += format_text("{} {} {}\n", name, file.bytes, file.modified_us);
  }
  co_return short_hash(stamps);
}

}  // namespace

BundleStore local_store() {
  cache_folder(cache_name + "/packages");
  return BundleStore(cache_folder(cache_name));
}

Strings bundle_scratch() {
  return scratch_in_cache(cache_name);
}

Package store_folder(const std::string& folder, Package package) {
  fs::remove(folder + "/" + relocation_list);
  std::set<std::string> paths;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_symlink() || !entry.is_directory()) paths.insert(entry.path());
  }
  std::string summary;
  std::string to_relocate;
  package.bytes = 0;
  for (const auto& path : paths) {
    const std::string name = path.substr(folder.size() + 1) + '\0';
    if (fs::is_symlink(path)) {
      summary += name + "l" + sha256(fs::read_symlink(path).native());
      continue;
    }
    bool has_placeholder = false;
    summary += name + (is_executable(path) ? "x" : "f") + hash_and_search(path, has_placeholder);
    if (has_placeholder) to_relocate += name;
    package.bytes += examine_file(path).bytes;
  }
  if (!to_relocate.empty()) replace_file(folder + "/" + relocation_list, to_relocate);
  package.id = short_hash(summary);
  std::error_code error;
  fs::rename(folder, local_store().package_folder(package.id), error);
  if (error && !is_folder(local_store().package_folder(package.id)))
    throw Error(format_text("cannot store {}: {}", package.name, error.message()));
  return package;
}

Task<std::vector<Package>> store_packages(std::vector<PackageSource> sources) {
  const std::function<std::vector<Package>()> work = [sources = std::move(sources)] {
    std::vector<Package> packages;
    for (const PackageSource& source : sources) packages.push_back(store_package(source));
    local_store().mark_whole(packages);
    return packages;
  };
  co_return co_await on_a_thread(work);
}

Bundle seal_bundle(Bundle bundle) {
  bundle.id.clear();
  bundle.id = short_hash(Codec<Bundle>::encode(bundle));
  replace_file(list_path(bundle.id), Codec<Bundle>::encode(bundle));
  return bundle;
}

std::optional<Bundle> cached_bundle(const std::string& id) {
  auto bundle = read_bundle(list_path(id));
  const auto is_here = [store = local_store()](const Package& package) {
    return store.use_package(package.id);
  };
  return bundle && std::ranges::all_of(bundle->packages, is_here) ? bundle : std::nullopt;
}

Task<std::optional<Bundle>> recall_bundle(std::string input, std::optional<std::string> target) {
  const std::string folder = resolutions_of(input) + "/";
  const Strings names = target ? Strings{short_hash(*target)} : list_folder(folder);
  if (names.empty()) co_return std::nullopt;
  const std::string path = folder + std::ranges::max(names, {}, [&](const std::string& name) {
                             return examine_file(folder + name).modified_us;
                           });
  Resolution resolution;
  try {
    resolution = Codec<Resolution>::decode(read_file(path).value_or(""));
  } catch (const Error&) {
    co_return std::nullopt;
  }
  for (const auto& [watched, stamp] : resolution.stamps) {
    const std::string now = co_await stamp_of_path(watched);
    if (now != stamp) co_return std::nullopt;
  }
  ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  co_return cached_bundle(resolution.bundle);
}

Task<> remember_bundle(std::string input, std::string target, std::string id, Strings watched) {
  Resolution resolution{std::move(id)};
  for (const auto& path : watched) {
    const std::string stamp = co_await stamp_of_path(path);
    resolution.stamps[path] = stamp;
  }
  make_private_folders(resolutions_of(input));
  replace_file(resolutions_of(input) + "/" + short_hash(target),
               Codec<Resolution>::encode(resolution));
}

}  // namespace clusterctl

#include "common/folders/image_folder.hpp"

#include <dirent.h>
#include <strings.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <future>
#include <memory>

#include "common/text/error.hpp"

namespace clusterctl {
namespace {

using Names = std::vector<std::string>;

constexpr int deepest_nesting = 8;
// On a network filesystem each folder is a round trip, so more threads than cores pay off.
constexpr int listing_threads = 8;

const std::string expected_layout = "put the images in DIR/train/CLASS/ and DIR/val/CLASS/";

// Formats that cannot be decoded are listed too, so that they count as bad images.
bool is_image_name(const char* name) {
  const char* ending = std::strrchr(name, '.');
  const auto ends_so = [ending](const char* known) { return ::strcasecmp(ending, known) == 0; };
  return ending != nullptr &&
         std::ranges::any_of(std::array{".jpeg", ".jpg", ".png", ".jpe", ".jfif", ".bmp", ".gif",
                                        ".pgm", ".ppm", ".tif", ".tiff", ".webp", ".avif", ".heic"},
                             ends_so);
}

// Synology's thumbnails, what macOS adds to an archive, and the bins of file servers.
bool is_hidden(std::string_view name) {
  return name.starts_with('.') || name == "@eaDir" || name == "__MACOSX" || name == "#recycle" ||
         name == "$RECYCLE.BIN";
}

bool is_folder(const std::string& path) {
  struct stat info{};
  return ::stat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode);
}

struct Entries {
  Names folders;
  std::vector<ImageFile> images;
  Names others;
};

Entries read_entries(const std::string& path, FileSizes sizes) {
  const auto close = [](DIR* open) { ::closedir(open); };
  const std::unique_ptr<DIR, decltype(close)> folder(::opendir(path.c_str()), close);
  const auto failure = [&] {
    return Error("cannot list " + path + ": " + std::strerror(errno),
                 "copy the data there, or correct the path or its permissions");
  };
  if (!folder) throw failure();
  Entries entries;
  while (true) {
    errno = 0;
    const dirent* entry = ::readdir(folder.get());
    if (entry == nullptr && errno != 0) throw failure();
    if (entry == nullptr) return entries;
    if (is_hidden(entry->d_name)) continue;
    struct stat info{};
    const bool kind_is_known = entry->d_type == DT_REG || entry->d_type == DT_DIR;
    if ((!kind_is_known || sizes == FileSizes::read) &&
        ::fstatat(::dirfd(folder.get()), entry->d_name, &info, 0) != 0) {
      info.st_size = -1;
    }
    if (entry->d_type == DT_DIR || S_ISDIR(info.st_mode)) {
      entries.folders.emplace_back(entry->d_name);
    } else if (is_image_name(entry->d_name)) {
      entries.images.push_back({entry->d_name, info.st_size});
    } else {
      entries.others.emplace_back(entry->d_name);
    }
  }
}

// Everything below `path`, by its name from there.
Entries read_tree(const std::string& path, FileSizes sizes, int depth = 0) {
  if (depth > deepest_nesting) {
    throw Error(path + " lies more than " + std::to_string(deepest_nesting) + " folders deep",
                "remove the symbolic link that forms a loop");
  }
  Entries tree = read_entries(path, sizes);
  for (const std::string& folder : tree.folders) {
    const Entries below = read_tree(path + "/" + folder, sizes, depth + 1);
    for (const auto& [name, bytes] : below.images)
      tree.images.push_back({folder + "/" + name, bytes});
    for (const std::string& name : below.others) tree.others.push_back(folder + "/" + name);
  }
  std::ranges::sort(tree.images, {}, &ImageFile::name);
  return tree;
}

std::vector<Entries> read_trees(const std::string& parent, const Names& folders, FileSizes sizes) {
  std::vector<Entries> trees(folders.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t index = next++; index < folders.size(); index = next++) {
      trees[index] = read_tree(parent + "/" + folders[index], sizes);
    }
  };
  std::vector<std::future<void>> threads(listing_threads);
  for (auto& thread : threads) thread = std::async(std::launch::async, work);
  for (auto& thread : threads) thread.get();
  return trees;
}

struct LeftOut {
  Names empty_classes;
  Names unknown_classes;
  Names classless_images;
  Names other_files;
};

ImageSplit read_split(const std::string& root, const std::string& name, FileSizes sizes,
                      LeftOut& left_out) {
  Entries top = read_entries(root + "/" + name, FileSizes::skip);
  for (const auto& image : top.images) left_out.classless_images.push_back(name + "/" + image.name);
  for (const auto& other : top.others) left_out.other_files.push_back(name + "/" + other);
  std::ranges::sort(top.folders);
  std::vector<Entries> trees = read_trees(root + "/" + name, top.folders, sizes);
  ImageSplit split{.folder = name};
  for (std::size_t index = 0; index < trees.size(); ++index) {
    const std::string path = name + "/" + top.folders[index];
    for (const auto& other : trees[index].others)
      left_out.other_files.push_back(path + "/" + other);
    if (trees[index].images.empty()) {
      left_out.empty_classes.push_back(path);
    } else if (path.find_first_of("\r\n") != std::string::npos) {
      throw Error("the name of a class in " + root + "/" + name + " has a line break", "rename it");
    } else {
      split.classes.push_back({top.folders[index], std::move(trees[index].images)});
    }
  }
  return split;
}

// So that a class has the same number in both splits.
void align_with(const ImageSplit& train, ImageSplit& validation, LeftOut& left_out) {
  std::vector<ImageClass> aligned;
  for (const ImageClass& known : train.classes) aligned.push_back({.name = known.name});
  for (ImageClass& found : validation.classes) {
    const auto place = std::ranges::lower_bound(aligned, found.name, {}, &ImageClass::name);
    if (place != aligned.end() && place->name == found.name) {
      place->files = std::move(found.files);
    } else {
      left_out.unknown_classes.push_back(validation.folder + "/" + found.name);
    }
  }
  validation.classes = std::move(aligned);
}

void note(Names& notes, const std::string& what, Names paths) {
  constexpr std::size_t max_named = 5;
  if (paths.empty()) return;
  std::ranges::sort(paths);
  std::string text = "skipped " + what + ": " + paths.front();
  for (std::size_t index = 1; index < std::min(max_named, paths.size()); ++index) {
    text += ", " + paths[index];
  }
  if (paths.size() > max_named) {
    text += " and " + std::to_string(paths.size() - max_named) + " more";
  }
  notes.push_back(text);
}

}  // namespace

ImageFolder list_image_folder(const std::string& root, FileSizes sizes) {
  if (is_folder(root) && !is_folder(root + "/train")) {
    throw Error(root + " has no folder called train", expected_layout);
  }
  LeftOut left_out;
  ImageFolder set{.train = read_split(root, "train", sizes, left_out)};
  if (set.train.classes.size() < 2) {
    throw Error(root + "/train has " + (set.train.classes.empty() ? "no folder" : "one folder") +
                    " of images, and training needs two classes or more",
                expected_layout);
  }
  for (const std::string name : validation_folders) {
    if (!set.validation.folder.empty() || !is_folder(root + "/" + name)) continue;
    set.validation = read_split(root, name, sizes, left_out);
    align_with(set.train, set.validation, left_out);
  }
  Names unused = read_entries(root, FileSizes::skip).folders;
  std::erase_if(unused, [&](const std::string& name) {
    const auto has_class = [&](const ImageClass& one) {
      return is_folder(root + "/" + name + "/" + one.name);
    };
    return name == "train" || name == set.validation.folder ||
           std::ranges::none_of(set.train.classes, has_class);
  });
  note(set.notes, "splits other than train and val", std::move(unused));
  note(set.notes, "classes without images", std::move(left_out.empty_classes));
  note(set.notes, "classes that train lacks", std::move(left_out.unknown_classes));
  note(set.notes, "images outside any class's folder", std::move(left_out.classless_images));
  note(set.notes, "files that are not images", std::move(left_out.other_files));
  return set;
}

std::vector<ImageFile> list_images(const std::string& folder, FileSizes sizes) {
  return read_tree(folder, sizes).images;
}

}  // namespace clusterctl

// Listing a data set: DIR/train/CLASS/IMAGE, and the same under a folder for validation.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace clusterctl {

// The first that exists is used.
inline constexpr std::array validation_folders = {"val", "validation", "valid"};

struct ImageFile {
  std::string name;        // Below its class's folder.
  std::int64_t bytes = 0;  // -1 when it cannot be opened.
};

struct ImageClass {
  std::string name;
  std::vector<ImageFile> files;  // Sorted by name.
};

struct ImageSplit {
  std::string folder;  // Its own name; empty when the set has no such split.
  std::vector<ImageClass> classes;
};

struct ImageFolder {
  ImageSplit train;                // Its classes are sorted by name, and none is empty.
  ImageSplit validation;           // It has the same classes, some of which may be empty.
  std::vector<std::string> notes;  // What was left out, in words for the user.
};

// Sizes take a system call for each file.
enum class FileSizes { skip, read };

// Images are known by their names' endings; hidden files and thumbnails are skipped. Throws
// Error when there is too little to train on, or a folder cannot be read.
ImageFolder list_image_folder(const std::string& root, FileSizes sizes);

// One class's folder, as `list_image_folder` sees it.
std::vector<ImageFile> list_images(const std::string& folder, FileSizes sizes);

}  // namespace clusterctl

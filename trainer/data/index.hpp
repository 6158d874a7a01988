#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/folders/image_folder.hpp"

namespace clusterctl::trainer {

// The images of one split, by number. It is one block of text, which a rank can send to the others
// and which costs little more than the names' own bytes.
class ImageIndex {
public:
  static std::string text_of(const ImageSplit& split);

  ImageIndex() = default;
  ImageIndex(std::string root, std::string text);

  std::int64_t size() const { return std::ssize(name_offsets_); }
  const std::string& folder() const { return folder_; }
  const std::vector<std::string>& classes() const { return classes_; }
  std::int64_t label_of(std::int64_t image) const;
  std::string path_of(std::int64_t image) const;

private:
  std::string folder_;
  std::string text_;
  std::vector<std::string> classes_;
  std::vector<std::int64_t> class_ends_;
  std::vector<std::size_t> name_offsets_;
};

}  // namespace clusterctl::trainer

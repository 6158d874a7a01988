#include "trainer/data/index.hpp"

#include <algorithm>
#include <utility>

namespace clusterctl::trainer {

// Every name ends in a zero byte: the split's, then each class's followed by its files' and by an
// empty one.
std::string ImageIndex::text_of(const ImageSplit& split) {
  std::string text = split.folder + '\0';
  for (const ImageClass& one : split.classes) {
    text += one.name + '\0';
    for (const ImageFile& file : one.files) text.append(file.name).push_back('\0');
    text.push_back('\0');
  }
  return text;
}

ImageIndex::ImageIndex(std::string root, std::string text)
    : folder_(std::move(root)), text_(std::move(text)) {
  const auto after = [this](std::size_t offset) { return text_.find('\0', offset) + 1; };
  folder_.append("/").append(text_, 0, text_.find('\0'));
  for (std::size_t offset = after(0); offset < text_.size(); ++offset) {
    classes_.emplace_back(&text_[offset]);
    for (offset = after(offset); text_[offset] != '\0'; offset = after(offset)) {
      name_offsets_.push_back(offset);
    }
    class_ends_.push_back(size());
  }
}

std::int64_t ImageIndex::label_of(std::int64_t image) const {
  return std::ranges::upper_bound(class_ends_, image) - class_ends_.begin();
}

std::string ImageIndex::path_of(std::int64_t image) const {
  return folder_ + "/" + classes_[label_of(image)] + "/" + &text_[name_offsets_[image]];
}

}  // namespace clusterctl::trainer

// Decoding images. A file's first bytes tell its format, whatever its name says.
#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace clusterctl::trainer {

inline constexpr int colours = 3;

struct Size {
  int width = 0;
  int height = 0;
};

struct Box {
  int left = 0;
  int top = 0;
  Size size;
};

struct Picture {
  Size size;
  std::vector<std::uint8_t> pixels;  // Red, green and blue, row by row. May be longer than that.

  // Keeps its memory, so that a thread can use one picture for every image.
  void reshape(Size wanted);
  std::uint8_t* row(int y) { return &pixels[std::size_t{colours} * size.width * y]; }
};

// Why one file cannot be used.
class BadImage : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

struct Cutout {
  std::function<Box(Size)> box_in;  // The part that is wanted, given the whole image's size.
  int min_side = 0;  // The part may come out smaller, but not below this. 0 forbids that.
};

// Throws BadImage.
void read_picture(const std::string& path, const Cutout& cutout, Picture& picture);

// For `read_picture`. They ask `box_in` before they set any memory aside.
void decode_jpeg(std::string_view file, const Cutout& cutout, Picture& picture);
void decode_png(std::string_view file, const Cutout& cutout, Picture& picture);

}  // namespace clusterctl::trainer

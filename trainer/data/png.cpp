// As Pillow does for torchvision, this drops transparency and ignores gamma and colour profiles.
#include <png.h>

#include <csetjmp>
#include <cstdio>
#include <cstring>

#include "trainer/data/picture.hpp"

namespace clusterctl::trainer {
namespace {

class PngDecoder {
public:
  explicit PngDecoder(std::string_view file)
      : png(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning)),
        info(png_create_info_struct(png)),
        unread_(file) {
    if (info == nullptr) throw std::bad_alloc();
    png_set_read_fn(png, this, on_read);
  }
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png, &info, nullptr); }

  // libpng fails by a long jump, so `calls` must own nothing that has a destructor.
  template <typename Calls>
  void run(const Calls& calls) {
    if (setjmp(png_jmpbuf(png)) != 0) throw BadImage(reason_);
    calls();
  }

  png_structp png;
  png_infop info;

private:
  static void on_error(png_structp from, png_const_charp reason) {
    auto& self = *static_cast<PngDecoder*>(png_get_error_ptr(from));
    std::snprintf(self.reason_, sizeof self.reason_, "%s", reason);
    png_longjmp(from, 1);
  }

  static void on_warning(png_structp /*from*/, png_const_charp /*reason*/) {}

  static void on_read(png_structp from, png_bytep out, std::size_t count) {
    auto& self = *static_cast<PngDecoder*>(png_get_io_ptr(from));
    if (self.unread_.size() < count) png_error(from, "it is cut short");
    self.unread_.remove_prefix(self.unread_.copy(reinterpret_cast<char*>(out), count));
  }

  std::string_view unread_;
  char reason_[200] = {};
};

}  // namespace

void decode_png(std::string_view file, const Cutout& cutout, Picture& picture) {
  PngDecoder decoder(file);
  png_structp png = decoder.png;
  decoder.run([&] { png_read_info(png, decoder.info); });
  const Size whole{static_cast<int>(png_get_image_width(png, decoder.info)),
                   static_cast<int>(png_get_image_height(png, decoder.info))};
  const Box box = cutout.box_in(whole);
  picture.reshape(whole);
  decoder.run([&] {
    png_set_expand(png);
    png_set_strip_16(png);
    png_set_strip_alpha(png);
    png_set_gray_to_rgb(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, decoder.info);
    if (png_get_rowbytes(png, decoder.info) != std::size_t{colours} * whole.width) {
      png_error(png, "its pixel format is unknown");
    }
    for (int pass = 0; pass < passes; ++pass) {
      for (int y = 0; y < whole.height; ++y) png_read_row(png, picture.row(y), nullptr);
    }
  });

  const std::size_t row_bytes = std::size_t{colours} * box.size.width;
  for (int y = 0; y < box.size.height; ++y) {
    const std::uint8_t* wanted = picture.row(box.top + y) + std::size_t{colours} * box.left;
    std::memmove(&picture.pixels[row_bytes * y], wanted, row_bytes);
  }
  picture.size = box.size;
}

}  // namespace clusterctl::trainer

// Only the wanted part of a JPEG is turned into pixels, and at no more detail than will be used.
#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <cstring>

#include "trainer/data/picture.hpp"

// These two need <cstdio> first, and this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace clusterctl::trainer {
namespace {

// Encoders write about ten. Thousands would keep a thread busy for minutes.
constexpr int max_scans = 500;

class JpegDecoder {
public:
  explicit JpegDecoder(std::string_view file) {
    info.err = jpeg_std_error(&errors_);
    info.client_data = this;
    errors_.error_exit = on_error;
    errors_.emit_message = on_warning;
    progress_.progress_monitor = on_progress;
    run([&] {
      jpeg_create_decompress(&info);
      info.progress = &progress_;
      jpeg_mem_src(&info, reinterpret_cast<const unsigned char*>(file.data()), file.size());
    });
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&info); }

  // libjpeg fails by a long jump, so `calls` must own nothing that has a destructor.
  template <typename Calls>
  void run(const Calls& calls) {
    if (setjmp(escape_) != 0) throw BadImage(reason_);
    calls();
  }

  jpeg_decompress_struct info{};

private:
  static JpegDecoder& of(j_common_ptr common) {
    return *static_cast<JpegDecoder*>(common->client_data);
  }

  [[noreturn]] void fail(const char* reason) {
    std::snprintf(reason_, sizeof reason_, "%s", past_end_ ? "it is cut short" : reason);
    std::longjmp(escape_, 1);
  }

  static void on_error(j_common_ptr common) {
    char reason[JMSG_LENGTH_MAX];
    common->err->format_message(common, reason);
    of(common).fail(reason);
  }

  // Most warnings leave the picture usable. Reaching the file's end does too, unless libjpeg then
  // misses some data.
  static void on_warning(j_common_ptr common, int level) {
    if (level >= 0) return;
    if (common->err->msg_code == JWRN_JPEG_EOF) {
      of(common).past_end_ = true;
    } else if (of(common).past_end_) {
      on_error(common);
    }
  }

  static void on_progress(j_common_ptr common) {
    if (of(common).info.input_scan_number > max_scans) of(common).fail("it has too many scans");
  }

  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf escape_{};
  char reason_[JMSG_LENGTH_MAX] = {};
  bool past_end_ = false;
};

// libjpeg shrinks by 2, 4 or 8 at less cost than decoding in full.
int shrinking_for(Size part, int min_side) {
  int factor = 1;
  while (min_side > 0 && factor < 8 &&
         std::min(part.width, part.height) / (2 * factor) >= min_side) {
    factor *= 2;
  }
  return factor;
}

// Photoshop, which wrote nearly all CMYK files, stores the inks inverted.
void inks_to_colours(const std::uint8_t* inks, int count, std::uint8_t* out) {
  for (int pixel = 0; pixel < count; ++pixel, inks += 4) {
    for (int colour = 0; colour < colours; ++colour) *out++ = (inks[colour] * inks[3] + 127) / 255;
  }
}

}  // namespace

void decode_jpeg(std::string_view file, const Cutout& cutout, Picture& picture) {
  JpegDecoder decoder(file);
  jpeg_decompress_struct& info = decoder.info;
  decoder.run([&] { jpeg_read_header(&info, TRUE); });
  const Box box =
      cutout.box_in({static_cast<int>(info.image_width), static_cast<int>(info.image_height)});
  const int factor = shrinking_for(box.size, cutout.min_side);
  const bool in_inks = info.num_components == 4;
  info.out_color_space = in_inks ? JCS_CMYK : JCS_RGB;
  info.scale_num = 1;
  info.scale_denom = factor;
  picture.reshape({box.size.width / factor, box.size.height / factor});

  const JDIMENSION left = box.left / factor;
  // libjpeg widens these to whole blocks.
  JDIMENSION first_column = left;
  JDIMENSION columns = picture.size.width;
  decoder.run([&] {
    jpeg_start_decompress(&info);
    jpeg_crop_scanline(&info, &first_column, &columns);
  });
  std::vector<std::uint8_t> line(std::size_t{columns} * info.output_components);
  JSAMPROW line_start = line.data();
  const std::uint8_t* wanted = &line[std::size_t{left - first_column} * info.output_components];
  const bool surely_whole = file.ends_with("\xFF\xD9");
  decoder.run([&] {
    jpeg_skip_scanlines(&info, box.top / factor);
    for (int y = 0; y < picture.size.height; ++y) {
      jpeg_read_scanlines(&info, &line_start, 1);
      if (in_inks) {
        inks_to_colours(wanted, picture.size.width, picture.row(y));
      } else {
        std::memcpy(picture.row(y), wanted, std::size_t{colours} * picture.size.width);
      }
    }
    // Whether a file counts as cut short must not depend on which part was wanted.
    while (!surely_whole && info.output_scanline < info.output_height) {
      jpeg_read_scanlines(&info, &line_start, 1);
    }
  });
}

}  // namespace clusterctl::trainer

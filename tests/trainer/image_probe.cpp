// Reads images as the trainer does. For each FILE it writes FILE.rgb, or FILE.bad with the reason.
// usage: image-probe validation AUGMENTATION SIDE FILE...
//        image-probe SEED AUGMENTATION SIDE FILE...     FILE.box then holds the crop that is drawn
#include <fstream>

#include "common/model/enum_name.hpp"
#include "trainer/data/augment.hpp"

using namespace clusterctl::trainer;

namespace {

void note_crop(const std::string& path, Random random) {
  const auto note = [&](Size whole) {
    const Box box = random_crop(whole, random);
    std::ofstream(path + ".box") << box.left << ' ' << box.top << ' ' << box.size.width << ' '
                                 << box.size.height << ' ' << random.below(2);
    return box;
  };
  Picture unused;
  read_picture(path, {note}, unused);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const Treatment treatment{std::stoi(arguments.at(2)),
                            clusterctl::enum_named<Augmentation>(arguments.at(1)).value()};
  std::vector<std::uint8_t> pixels(std::size_t{colours} * treatment.side * treatment.side);
  for (std::size_t index = 3; index < arguments.size(); ++index) {
    const std::string& path = arguments[index];
    try {
      if (arguments[0] == "validation") {
        read_for_validation(path, treatment, pixels);
      } else {
        Random random{std::stoull(arguments[0]), index};
        note_crop(path, random);
        read_for_training(path, treatment, random, pixels);
      }
      std::ofstream(path + ".rgb")
          .write(reinterpret_cast<char*>(pixels.data()), std::ssize(pixels));
    } catch (const BadImage& bad) {
      std::ofstream(path + ".bad") << bad.what();
    }
  }
}

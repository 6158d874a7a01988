// A build without libjpeg-turbo and libpng refuses images.
#include "common/text/error.hpp"
#include "trainer/data/picture.hpp"

namespace clusterctl::trainer {

void decode_jpeg(std::string_view /*file*/, const Cutout& /*cutout*/, Picture& /*picture*/) {
  throw Error("this trainer was built without libjpeg-turbo and libpng",
              "use one that `./dev build` or `./dev build-cuda` builds");
}

void decode_png(std::string_view file, const Cutout& cutout, Picture& picture) {
  decode_jpeg(file, cutout, picture);
}

}  // namespace clusterctl::trainer

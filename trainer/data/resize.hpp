#pragma once

#include "trainer/data/picture.hpp"

namespace clusterctl::trainer {

// Bilinear and antialiased, as Pillow resizes for torchvision. It uses the calling thread alone.
void resize(Picture& picture, Size size);

}  // namespace clusterctl::trainer

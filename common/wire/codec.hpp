#pragma once

#include <string>
#include <string_view>

namespace clusterctl {

// JSON for the plain struct T. One source file includes codec_definition.hpp and instantiates this
// for T.
template <class T>
struct Codec {
  static std::string encode(const T& value);
  // Throws Error when the text is not such a value.
  static T decode(std::string_view text);
};

}  // namespace clusterctl

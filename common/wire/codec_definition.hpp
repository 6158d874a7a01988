// Only for the one source file that instantiates Codec for a type.
#pragma once

#include "common/wire/codec.hpp"
#include "common/wire/reflect.hpp"

namespace clusterctl {

template <class T>
std::string Codec<T>::encode(const T& value) {
  return dump_json(reflect(value));
}

template <class T>
T Codec<T>::decode(std::string_view text) {
  T value{};
  try {
    assign(value, parse_json(text));
  } catch (const Json::exception& error) {
    throw Error(error.what());
  }
  return value;
}

}  // namespace clusterctl

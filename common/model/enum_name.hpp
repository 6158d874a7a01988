#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace clusterctl {

// An enum that is stored or shown has an `enum_names` function beside it, in the order of its
// values.
template <class Enum>
constexpr std::string_view name_of(Enum value) {
  return enum_names(value).at(static_cast<size_t>(value));
}

template <class Enum>
constexpr std::optional<Enum> enum_named(std::string_view name) {
  const auto names = enum_names(Enum{});
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace clusterctl

// YAML as a tree of text, each node with its line. No value is converted, so 1e-3 and 007 stay as
// they were typed.
#pragma once

#include "common/text/error.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

struct YamlNode {
  enum class Kind { nothing, text, list, map };

  Kind kind = Kind::nothing;
  std::string place;  // "FILE:LINE", which for a map's entry is that of its key.
  std::string key;    // Of a map's entry.
  std::string text;
  bool is_quoted = false;
  bool has_tag = false;  // It began with "!", which YAML has taken off.
  std::vector<YamlNode> children;

  [[noreturn]] void refuse(const std::string& why, const std::string& fix) const {
    throw InputError(place + ": " + why, fix);
  }
  const std::string& one_text() const;
  // A text, or a list of them.
  Strings texts() const;
  // Whether it is yes, no or the like, without quotes.
  bool is_switch() const;
  bool as_switch() const;
};

// Throws InputError with the file and line.
YamlNode parse_yaml(std::string_view text, const std::string& file, int deepest = 8);

}  // namespace clusterctl

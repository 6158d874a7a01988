#include "clusterctl/remote/ssh/patterns.hpp"

#include <algorithm>

namespace clusterctl {

bool matches_patterns(const std::string& text, const Strings& patterns) {
  bool matched = false;
  for (const std::string_view pattern : patterns) {
    const bool negated = pattern.starts_with('!');
    if (!matches_wildcard(pattern.substr(negated ? 1 : 0), text)) continue;
    if (negated) return false;
    matched = true;
  }
  return matched;
}

Strings choose_algorithms(const Strings& supported, const std::string& setting) {
  if (setting.empty() || setting.starts_with('+')) return supported;
  if (setting.starts_with('-')) {
    Strings kept = supported;
    const Strings removed = split(setting.substr(1), ',');
    std::erase_if(kept, [&](const auto& name) { return matches_patterns(name, removed); });
    return kept;
  }
  Strings chosen;
  const std::string wanted = setting.starts_with('^') ? setting.substr(1) + ",*" : setting;
  for (const auto& pattern : split(wanted, ',')) {
    for (const auto& name : supported) {
      if (matches_wildcard(pattern, name) && !contains(chosen, name)) chosen.push_back(name);
    }
  }
  return chosen;
}

}  // namespace clusterctl

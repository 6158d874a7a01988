#include "clusterctl/ssh/patterns.hpp"

#include <algorithm>

namespace clusterctl {
namespace {

bool matches(std::string_view text, std::string_view pattern) {
  size_t after_star = std::string_view::npos;
  size_t star_took_until = 0;
  size_t p = 0;
  for (size_t t = 0; t < text.size();) {
    if (p < pattern.size() && pattern[p] == '*') {
      after_star = ++p;
      star_took_until = t;
    } else if (p < pattern.size() && (pattern[p] == '?' || pattern[p] == text[t])) {
      ++p;
      ++t;
    } else if (after_star != std::string_view::npos) {
      p = after_star;
      t = ++star_took_until;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', p) == std::string_view::npos;
}

}  // namespace

bool matches_patterns(const std::string& text, const Strings& patterns) {
  bool matched = false;
  for (const std::string_view pattern : patterns) {
    const bool negated = pattern.starts_with('!');
    if (!matches(text, pattern.substr(negated ? 1 : 0))) continue;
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
      if (matches(name, pattern) && !contains(chosen, name)) chosen.push_back(name);
    }
  }
  return chosen;
}

}  // namespace clusterctl

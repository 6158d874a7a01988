#include "clusterctl/job/bundles/python_version.hpp"

#include <algorithm>

#include "common/text/error.hpp"
#include "common/text/pattern.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

using Version = std::vector<int64_t>;

constexpr int64_t last_patch = 30;

// One clause of PEP 440, such as ">=3.10" or "!=3.12.*".
bool satisfies(const Version& version, std::string_view clause) {
  const size_t number = std::min(clause.find_first_of("0123456789"), clause.size());
  const std::string_view sign = trim(clause.substr(0, number));
  Version bound;
  for (const auto& part : split(trim(clause.substr(number)), '.')) {
    if (const auto value = leading_number(part); value && bound.size() < version.size())
      bound.push_back(*value);
  }
  if (bound.empty()) return true;
  const auto shares = [&, start = bound](size_t count) {
    return std::ranges::equal(start.begin(), start.begin() + static_cast<int>(count),
                              version.begin(), version.begin() + static_cast<int>(count));
  };
  const size_t given = bound.size();
  bound.resize(version.size());
  const bool is_equal = contains(clause, "*") ? shares(given) : version == bound;
  if (sign == "~=") return version >= bound && shares(given - 1);
  if (sign == "!=") return !is_equal;
  return (sign.ends_with('=') && is_equal) || (sign.starts_with('>') && version > bound) ||
         (sign.starts_with('<') && version < bound);
}

}  // namespace

std::string choose_python(const std::string& required, const std::string& pinned) {
  // Those with the most wheels first.
  Version minors = {12, 13, 11, 14, 10, 9, 8, 15};
  const auto pinned_minor = compile_extractor(R"((?:^|[\n@-])\s*3\.(\d+))", ".python-version");
  if (const auto minor = parse_integer(pinned_minor(pinned))) minors.insert(minors.begin(), *minor);
  for (int64_t patch = last_patch; patch >= 0; --patch) {
    for (const int64_t minor : minors) {
      const auto holds = [&](const auto& clause) { return satisfies({3, minor, patch}, clause); };
      if (!std::ranges::all_of(split(required, ','), holds)) continue;
      return patch == last_patch ? format_text("3.{}", minor)
                                 : format_text("3.{}.{}", minor, patch);
    }
  }
  throw InputError(format_text("--requirements: no Python from 3.8 on is '{}'", required),
                   "correct requires-python");
}

}  // namespace clusterctl

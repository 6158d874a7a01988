// Options as plain data, so that only the parser compiles CLI11.
#pragma once

#include <functional>
#include <variant>
#include "common/text/strings.hpp"

namespace clusterctl {

struct Option {
  using OnSwitch = std::function<void()>;
  using OnValue = std::function<void(const std::string&)>;

  // Such as "-b,--fold", or "FILE" for an argument. A list takes one value at each use.
  std::string names;
  std::variant<bool*, std::string*, Strings*, std::optional<int>*, std::optional<double>*, int64_t*,
               double*, OnSwitch, OnValue>
      target;
  std::string value_name;
  std::string help;
  Strings excludes;  // Earlier options that cannot go with it.
  std::string group;
};

using Options = std::vector<Option>;

inline Options operator+(Options first, const Options& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline Option job_argument(std::string& job) {
  return {"JOB", &job, "", "an id or a name (default: the newest job)"};
}

}  // namespace clusterctl

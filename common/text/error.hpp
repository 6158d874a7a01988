#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace clusterctl {

// A failure in words for the user: the cause, and the fix where one is known.
class Error : public std::runtime_error {
public:
  explicit Error(const std::string& cause, std::string fix = {})
      : std::runtime_error(cause), fix_(std::move(fix)) {}

  const std::string& fix() const { return fix_; }

private:
  std::string fix_;
};

// The user's flags or files are at fault, not the fleet.
class InputError : public Error {
public:
  using Error::Error;
};

}  // namespace clusterctl

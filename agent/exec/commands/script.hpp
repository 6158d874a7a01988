#pragma once

#include "common/os/fd.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// A script that is kept in memory: no mount can forbid it, and `ps` does not show its text.
class Script {
public:
  explicit Script(std::string_view text);

  // The interpreter that its first line names, or else `shell`, and then the script.
  Strings command(const Strings& shell = {"/bin/sh"}) const;

private:
  std::string first_line_;
  Fd file_;
};

}  // namespace clusterctl

// The replies that any request may get.
#pragma once

#include "common/text/strings.hpp"

namespace clusterctl {

// The agent's first line of output. Whatever a start-up file printed before it is skipped.
inline constexpr std::string_view agent_greeting = "\n@clusterctl ready\n";

struct RpcError {
  static constexpr std::string_view kind = "refusal";
  std::string message;
  std::string fix;
};

struct Done {
  static constexpr std::string_view kind = "done";
};

struct Listening {
  static constexpr std::string_view kind = "listening";
  int port = 0;
};

}  // namespace clusterctl

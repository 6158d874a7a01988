// How `shell` and `forward` reach a rank.
#pragma once

#include <array>

#include "common/model/replies.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

struct RankSetting {
  static constexpr std::string_view kind = "rank_setting";
  Variables variables;  // With the job's secrets.
  std::string folder;
};

// To the rank's runner.
struct DescribeRank {
  static constexpr std::string_view kind = "describe_rank";
  using Reply = RankSetting;
  std::string run;
  int index = 0;  // Of its host in the job.
  int rank = 0;
  bool is_in_container = false;
};

// May follow a `RunCommand` that has a terminal.
struct TerminalSize {
  static constexpr std::string_view kind = "terminal_size";
  int rows = 0;
  int columns = 0;
};

// After its reply, both ends send `TunnelMessage` until one hangs up.
struct ForwardPort {
  static constexpr std::string_view kind = "forward_port";
  using Reply = Done;
  int port = 0;
};

enum class TunnelEvent { opened, data, taken, closed };
constexpr auto enum_names(TunnelEvent) {
  return std::to_array<std::string_view>({"opened", "data", "taken", "closed"});
}

struct TunnelMessage {
  static constexpr std::string_view kind = "tunnel_message";
  TunnelEvent event = TunnelEvent::data;
  int64_t connection = 0;
  std::string problem;     // With `closed`: why it could not be opened.
  std::string attachment;  // With `data`. None ends that direction.
};

}  // namespace clusterctl

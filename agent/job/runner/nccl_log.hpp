#pragma once

#include "agent/store/log_writer.hpp"

namespace clusterctl {

// Learns which network a rank's NCCL has chosen. NCCL tells that only at its talkative level, so
// unless the user asked for that, its log comes here, and only its warnings go on to the rank's.
class NcclLog {
public:
  // Makes a named pipe at `path`, and points the rank's `variables` to it.
  NcclLog(const std::string& path, Variables& variables, LogWriter& log);

  bool uses_sockets() const { return uses_sockets_; }

private:
  Task<> filter(Fd pipe);
  void inspect(std::string_view line);

  LogWriter& log_;
  bool uses_sockets_ = false;
  TaskGroup reader_{TaskGroup::Failure::fatal};
};

}  // namespace clusterctl

// Getting the agent to run on a host that has only a shell.
#pragma once

#include <map>

#include "common/async/stream.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

class AgentDelivery {
public:
  // `folder` holds clusterctl-agent for this machine's processor, and clusterctl-agent-ARCH for
  // any others. Throws Error if there is none. With `checks_stored`, a host's copy that has
  // changed is replaced.
  explicit AgentDelivery(const std::string& folder, bool checks_stored = false);

  const std::string& local_agent() const { return local_agent_; }
  const Strings& hashes() const { return hashes_; }

  // Runs the agent, first asking for it if the host lacks this build. Any login shell can read it.
  std::string remote_command() const;

  struct Greeting {
    std::string wanted_architecture;  // Empty once the agent runs.
    std::string already_read;         // Frames that came with the greeting.
  };

  // Skips what start-up files print. Throws AgentSilent if the stream ends first.
  static Task<Greeting> await_greeting(Stream& stream);
  Task<Greeting> upload(Stream& stream, std::string architecture) const;

private:
  struct Build {
    std::string bytes;
    std::string hash;
  };

  std::string local_agent_;
  std::map<std::string, Build> builds_;  // By what `uname -m` says.
  std::string version_;
  Strings hashes_;
  bool checks_stored_;
};

// The stream ended without a greeting. The message is its last words.
class AgentSilent : public Error {
public:
  using Error::Error;
};

}  // namespace clusterctl

#include "clusterctl/remote/fleet/agent_delivery.hpp"

#include <sys/utsname.h>

#include "clusterctl/remote/ssh/failure.hpp"
#include "common/digest/digest.hpp"
#include "common/model/replies.hpp"
#include "common/os/files.hpp"

namespace clusterctl {
namespace {

constexpr std::string_view agent_name = "clusterctl-agent";
constexpr std::string_view upload_request = "\n@clusterctl upload ";
constexpr size_t max_preamble = size_t{1} << 20U;

// It goes on one line, and has no single quote, backslash or "!", so that csh and fish pass it on
// as it is. A folder serves if it is ours and a file in it can be executed, which rules out noexec
// mounts. The upload gets its final name only once it is whole. Without SIGPIPE, a hang-up still
// removes the draft.
constexpr std::string_view script = R"sh(
  arch=$(uname -m); name=clusterctl-agent-$version-$arch;
  sound() { [ -x "$1" ] || return 1; [ -z "$sums" ] && return 0;
    sum=$(sha256sum <"$1") && case $sums in *"${sum%% *}"*) ;; *) return 1;; esac; };
  agent=$HOME/.clusterctl/$name; sound "$agent" && exec "$agent" serve;
  ours() { [ -O "$1" ] || return 1; [ -h "$1" ] || return 0; [ "$1" = "$HOME/.clusterctl" ]; };
  user=$(id -u);
  set -- "$HOME/.clusterctl" /var/tmp/clusterctl-$user /tmp/clusterctl-$user /dev/shm/clusterctl-$user;
  for folder; do ours "$folder" && sound "$folder/$name" && exec "$folder/$name" serve; done;
  trap "" PIPE;
  for folder; do
    mkdir -m 700 "$folder" 2>/dev/null;
    ours "$folder" && draft=$(mktemp "$folder/upload.XXXXXX" 2>/dev/null) || continue;
    if chmod 700 "$draft" && [ -x "$draft" ] && head -c $room /dev/zero >"$draft" 2>/dev/null; then
      echo; echo "@clusterctl upload $arch"; read size hash && head -c "$size" >"$draft" &&
      [ $(wc -c <"$draft") -eq "$size" ] &&
      { sum=$(sha256sum <"$draft" 2>/dev/null) || sum=$hash; [ "${sum%% *}" = "$hash" ]; } &&
      mv -f "$draft" "$folder/$name" && exec "$folder/$name" serve;
      rm -f "$draft"; echo "the upload of the agent was damaged" >&2; exit 1;
    fi;
    rm -f "$draft";
  done;
  echo "no room to write and run a program in any of: $*" >&2; exit 1
)sh";

std::string own_architecture() {
  utsname system{};
  ::uname(&system);
  return system.machine;
}

}  // namespace

AgentDelivery::AgentDelivery(const std::string& folder, bool checks_stored)
    : local_agent_(format_text("{}/{}", folder, agent_name)), checks_stored_(checks_stored) {
  for (const std::string architecture : {"x86_64", "aarch64"}) {
    auto bytes = read_file(
        architecture == own_architecture() ? local_agent_ : local_agent_ + "-" + architecture,
        SIZE_MAX);
    if (!bytes) continue;
    const std::string hash = to_hex(sha256(*bytes));
    builds_[architecture] = {std::move(*bytes), hash};
    hashes_.push_back(hash);
  }
  if (builds_.empty()) {
    throw Error(local_agent_ + " is missing", "keep it in the same folder as clusterctl");
  }
  constexpr size_t version_digits = 16;
  version_ = to_hex(sha256(join(hashes_, ""))).substr(0, version_digits);
}

std::string AgentDelivery::remote_command() const {
  size_t room = 0;
  for (const auto& [architecture, build] : builds_) room = std::max(room, build.bytes.size());
  return format_text("exec /bin/sh -c 'version={}; room={}; sums={}; {}'", version_, room,
                     checks_stored_ ? join(hashes_, ",") : "", join(words(script), " "));
}

Task<AgentDelivery::Greeting> AgentDelivery::await_greeting(Stream& stream) {
  std::string heard;
  while (heard.size() < max_preamble) {
    const std::string bytes = co_await stream.read();
    if (bytes.empty()) {
      const std::string errors = stream.error_output();
      throw AgentSilent(last_line(trim(errors).empty() ? heard : errors));
    }
    heard += bytes;
    if (const size_t at = heard.find(agent_greeting); at != std::string::npos) {
      co_return Greeting{"", heard.substr(at + agent_greeting.size())};
    }
    if (const size_t at = heard.find(upload_request); at != std::string::npos) {
      const Strings lines = split(heard.substr(at + upload_request.size()), '\n');
      if (lines.size() > 1)
        co_return Greeting{lines.front().empty() ? "unknown" : lines.front(), ""};
    }
  }
  throw Unreachable(SshFault::agent, "its start-up files never stop printing");
}

Task<AgentDelivery::Greeting> AgentDelivery::upload(Stream& stream,
                                                    std::string architecture) const {
  const auto build = builds_.find(architecture);
  if (build == builds_.end()) {
    throw Unreachable(
        SshFault::agent, "there is no agent for its processor, " + architecture,
        format_text("build one there and copy it to {}-{}", local_agent_, architecture));
  }
  const auto& [bytes, hash] = build->second;
  co_await stream.write(format_text("{} {}\n", bytes.size(), hash));
  // In pieces, so that a thousand uploads do not each hold a copy.
  constexpr size_t piece_bytes = 65536;
  for (size_t at = 0; at < bytes.size(); at += piece_bytes) {
    co_await stream.write(bytes.substr(at, piece_bytes));
  }
  co_return co_await await_greeting(stream);
}

}  // namespace clusterctl

#include "agent/link/messages.hpp"

#include "agent/job/python/hook.hpp"
#include "agent/job/shim/peer_links.hpp"
#include "agent/job/supervisor/state.hpp"
#include "agent/link/supervisor_messages.hpp"
#include "common/wire/codec_definition.hpp"
#include "common/wire/stack_keys.hpp"

namespace clusterctl {

template struct Codec<CollectiveReport>;
template struct Codec<PeerHello>;
template struct Codec<PeerMessage>;
template struct Codec<RunnerCommand>;
template struct Codec<RunnerEvent>;
template struct Codec<StartDaemon>;
template struct Codec<StartRank>;
template struct Codec<ShareState>;
template struct Codec<StartSupervisor>;
template struct Codec<StateShared>;
template struct Codec<SupervisorState>;
template struct Codec<ToRunner>;

}  // namespace clusterctl

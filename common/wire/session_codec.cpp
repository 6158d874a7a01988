#include "common/model/session_requests.hpp"
#include "common/wire/codec_definition.hpp"

namespace clusterctl {

template struct Codec<BecomeRoot>;
template struct Codec<CommandEnded>;
template struct Codec<CommandInput>;
template struct Codec<CommandOutput>;
template struct Codec<EndCommand>;
template struct Codec<InputTaken>;
template struct Codec<Note>;
template struct Codec<Release>;
template struct Codec<RunCommand>;

}  // namespace clusterctl

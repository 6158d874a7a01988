#include "agent/link/messages.hpp"

#include "common/wire/reflect.hpp"

namespace clusterctl {

template struct Codec<Order>;
template struct Codec<Report>;
template struct Codec<StartDaemon>;
template struct Codec<StartRank>;

}  // namespace clusterctl

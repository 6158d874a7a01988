// The keys of the file in which a member stores the job's voters.
#pragma once

#include "common/model/voters.hpp"
#include "common/wire/reflect.hpp"

namespace clusterctl {

template <>
inline constexpr auto stored_keys<Member> =
    std::tuple(Key{"name", &Member::name}, Key{"ranks", &Member::ranks}, Key{"gpus", &Member::gpus},
               Key{"address", &Member::address});

template <>
inline constexpr auto stored_keys<VoterSet> =
    std::tuple(Key{"members", &VoterSet::members}, Key{"tie_breaker", &VoterSet::tie_breaker});

template <>
inline constexpr auto stored_keys<Voters> =
    std::tuple(Key{"current", &Voters::current}, Key{"next", &Voters::next});

template <>
inline constexpr auto stored_keys<StateVersion> =
    std::tuple(Key{"term", &StateVersion::term}, Key{"index", &StateVersion::index});

template <>
inline constexpr auto stored_keys<VoterRecord> = std::tuple(
    Key{"format", &VoterRecord::format}, Key{"first_attempt", &VoterRecord::first_attempt},
    Key{"version", &VoterRecord::version}, Key{"members", &VoterRecord::members},
    Key{"voters", &VoterRecord::voters}, Key{"min_size", &VoterRecord::min_size},
    Key{"lease_ms", &VoterRecord::lease_ms});

}  // namespace clusterctl

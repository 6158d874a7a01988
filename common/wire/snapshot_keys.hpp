// The keys of a --workdir's list of files.
#pragma once

#include "common/model/code_requests.hpp"
#include "common/wire/reflect.hpp"

namespace clusterctl {

template <>
inline constexpr auto stored_keys<Blob> =
    std::tuple(Key{"sha256", &Blob::sha256}, Key{"bytes", &Blob::bytes});

template <>
inline constexpr auto stored_keys<SnapshotFile> =
    std::tuple(Key{"name", &SnapshotFile::name}, Key{"blob", &SnapshotFile::blob},
               Key{"executable", &SnapshotFile::executable}, Key{"link", &SnapshotFile::link});

template <>
inline constexpr auto stored_keys<Snapshot> =
    std::tuple(Key{"format", &Snapshot::format}, Key{"files", &Snapshot::files});

}  // namespace clusterctl

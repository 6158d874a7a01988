#include "agent/job/files/messages.hpp"

#include "common/wire/codec_definition.hpp"
#include "common/wire/job_keys.hpp"

namespace clusterctl {

template struct Codec<WriteActivity>;
template struct Codec<AskActivity>;
template struct Codec<CaptureChanges>;
template struct Codec<CapturedChanges>;
template struct Codec<CommitGeneration>;
template struct Codec<FolderIdentities>;
template struct Codec<KeepGenerations>;
template struct Codec<OpenFolders>;
template struct Codec<RestoreFiles>;
template struct Codec<Restored>;
template struct Codec<SetClosed>;
template struct Codec<StageGeneration>;
template struct Codec<Staged>;
template struct Codec<TrackFolders>;
template struct Codec<UploadFiles>;

}  // namespace clusterctl

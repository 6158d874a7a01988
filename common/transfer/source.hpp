// The sending end.
#pragma once

#include <functional>

#include "common/text/strings.hpp"
#include "common/transfer/manifest.hpp"

namespace clusterctl {

// Is told of so many more bytes.
using Tally = std::function<void(int64_t)>;

struct Source {
  Manifest manifest;
  Strings paths;       // Of each entry.
  Strings special;     // Sockets, pipes and devices, which are left out.
  Strings unreadable;  // Each with why, if they are to be left out too.
  bool goes_past_faults = false;
};

std::string describe_special(const Source& source);

// Whether a path stands for what is in a folder, as "data/" and "." do, and not for the folder.
bool means_content(std::string_view path);

// Lists and hashes. A link among `paths` is followed, and those below are not. Throws InputError.
Task<Source> read_source(Strings paths, Tally hashed = {}, bool goes_past_faults = false);

// The path at which a chunk can be read, once it can.
using Locate = std::function<Task<std::string>(Chunk)>;

Task<> send_chunks(RpcStream& receiver, const Manifest& manifest, WantChunks wanted, Locate locate,
                   Tally sent = {}, bool goes_past_faults = false);
Task<> send_chunks(RpcStream& receiver, const Source& source, WantChunks wanted, Tally sent = {});

// The manifest, and then the chunks that are asked for.
Task<> send_source(RpcStream& receiver, const Source& source);

}  // namespace clusterctl

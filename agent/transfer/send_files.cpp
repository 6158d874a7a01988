#include "agent/transfer/send_files.hpp"

#include <unistd.h>

#include "agent/transfer/paths.hpp"
#include "common/model/session_requests.hpp"
#include "common/os/files.hpp"
#include "common/transfer/source.hpp"

namespace clusterctl {

Task<> send_files(SendFiles request, RpcStream& controller) {
  Strings paths;
  for (const auto& typed : request.sources) {
    const std::string path = path_here(typed, request.controller_home);
    Strings matches = ::access(path.c_str(), F_OK) == 0 ? Strings() : glob_paths(path);
    if (matches.empty()) matches = {path};
    paths.insert(paths.end(), matches.begin(), matches.end());
  }
  const Source source = co_await read_source(std::move(paths), Tally(), true);
  if (!source.special.empty()) {
    controller.send(pack(Note{describe_special(source)}));
  }
  co_await send_source(controller, source);
  if (source.unreadable.empty()) co_return;
  throw Error(format_text("everything arrived except what cannot be read: {}",
                          join_some(source.unreadable, "; ", 4)),
              "correct its permissions, or use sudo");
}

}  // namespace clusterctl

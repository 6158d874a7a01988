#pragma once

#include "common/os/files.hpp"
#include "common/tools/engine.hpp"

namespace clusterctl {

// Logins to registries that last as long as this object. The user's own settings and logins still
// count, and are never changed.
class TemporaryLogins {
public:
  // Throws Error.
  Task<> add(Engine& engine, RegistryLogin login);

private:
  std::optional<TemporaryFolder> folder_;
};

}  // namespace clusterctl

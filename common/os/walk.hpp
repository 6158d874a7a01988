#pragma once

#include <sys/stat.h>

#include <functional>
#include <string>

namespace clusterctl {

// Gets an entry's own name, and what `lstat` says of it.
using EntryVisitor = std::function<void(const std::string& name, const struct stat& info)>;

// Visits a folder's entries in no order, without those that vanish meanwhile. False, with errno
// set, if it could not read them all.
bool visit_folder(const std::string& path, const EntryVisitor& visit);

}  // namespace clusterctl

#pragma once

#include "common/async/task.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// The files and links below `folder` that git tracks or would add, as sorted relative paths. It
// need not be a repository. Throws InputError.
Task<Strings> list_unignored(std::string folder);

// A venv holds paths of this machine, and links to its Python.
void leave_out_venvs(Strings& names);

// What a program might miss of `folder` when it gets only `names`: files, and folders with a slash
// at their end. Caches and the files of tools are not among them.
Strings list_left_out(const std::string& folder, const Strings& names);

}  // namespace clusterctl

// What --requirements names. uv and micromamba read the packages; this reads only what decides how
// they are run, and when to run them again.
#pragma once

#include "common/text/strings.hpp"

namespace clusterctl {

enum class RequirementsKind { list, project, locked_project, conda };

struct Requirements {
  RequirementsKind kind = RequirementsKind::list;
  std::string path;     // For a project, its pyproject.toml.
  std::string workdir;  // Empty without one.
  std::string folder;   // Where relative paths among the packages start.
  Strings extras;
  std::string python;  // The version, unless the file is conda's.
  bool refresh = false;
  Variables texts;  // By path: the file, those that it includes, and the settings beside it.

  std::string conda_file;  // As micromamba is given it.
  Strings pip_lines;       // Of its pip: section.
  Variables variables;     // Of its variables: section.

  // Changes whenever a resolution could.
  std::string fingerprint() const;
  Strings files_with_credentials() const;
};

// Throws InputError.
Requirements read_requirements(const std::string& path, const std::string& workdir,
                               Strings extras = {});

}  // namespace clusterctl

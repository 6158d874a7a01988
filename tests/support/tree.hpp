#pragma once

#include <map>

#include "common/os/files.hpp"

namespace clusterctl {

// A temporary folder that holds these files, by relative path.
class Tree : public TemporaryFolder {
public:
  explicit Tree(const std::map<std::string, std::string>& files) : TemporaryFolder({"/tmp"}) {
    for (const auto& [name, content] : files) write(name, content);
  }

  std::string at(const std::string& name) const { return path() + "/" + name; }

  void write(const std::string& name, const std::string& content) const {
    make_private_folders(parent_folder(at(name)));
    replace_file(at(name), content);
  }
};

}  // namespace clusterctl

#include "clusterctl/ops/playbook/local_files.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "clusterctl/config/text_file.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {

std::string locate_file(const Playbook& playbook, const Field& field, const Values& values) {
  std::string path = std::filesystem::path(playbook.folder) /
                     expand_home(field.render(values).at(0), home_folder());
  if (::access(path.c_str(), R_OK) == 0) return path;
  throw InputError(format_text("{}: cannot read {}: {}", field.place, path, std::strerror(errno)),
                   "give its path from the playbook's own folder");
}

Template read_template(const Playbook& playbook, const std::string& path) {
  Template text = Template::of_file(read_typed_file(path), path);
  text.require_names(playbook.known_names);
  return text;
}

Strings read_public_keys(const std::string& path) {
  Strings keys = FieldRule{path, FieldKind::public_keys}.normalise({read_typed_file(path)});
  if (keys.empty()) throw InputError(path + " holds no key", "name a .pub file");
  return keys;
}

}  // namespace clusterctl

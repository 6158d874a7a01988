#include "common/transfer/target.hpp"

#include <algorithm>

#include "common/os/files.hpp"
#include "common/os/self.hpp"
#include "common/transfer/chunk_hash.hpp"
#include "common/transfer/source.hpp"

namespace clusterctl {
namespace {

// Nobody means the copy of a folder to be their home, or /tmp.
bool only_holds_things(const std::string& folder) {
  return is_open_to_all(folder) || real_path(folder) == real_path(home_folder());
}

}  // namespace

std::string Target::path_of(const Entry& entry) const {
  if (new_name.empty()) return folder + "/" + entry.name;
  return folder + "/" + new_name +
         entry.name.substr(std::min(entry.name.find('/'), entry.name.size()));
}

std::string Target::part_of(const Entry& entry) const {
  // A hash, because the name itself may be as long as a name can be.
  constexpr size_t digits = 24;
  const std::string path = path_of(entry);
  const size_t name = path.rfind('/') + 1;
  return format_text("{}{}{}", path.substr(0, name), part_prefix,
                     to_hex(chunk_hash(path.substr(name))).substr(0, digits));
}

int Target::mode_of(const Entry& entry, std::optional<mode_t> old_mode) const {
  if (file_mode && entry.type == EntryKind::file) return *file_mode;
  if (keeps_modes && old_mode) return static_cast<int>(*old_mode & 07777U);
  return trusts_sender ? entry.mode : static_cast<int>(static_cast<unsigned>(entry.mode) & 0777U);
}

const Entry* only_top_entry(const Manifest& manifest) {
  const auto is_top = [](const Entry& entry) { return !contains(entry.name, "/"); };
  return std::ranges::count_if(manifest.entries(), is_top) == 1 ? &manifest[0] : nullptr;
}

Target choose_target(const Manifest& manifest, const std::string& destination, bool goes_inside) {
  const Entry* top = only_top_entry(manifest);
  if (goes_inside || top == nullptr || means_content(destination) ||
      (is_folder(destination) &&
       (top->type != EntryKind::folder || only_holds_things(destination)))) {
    return {.folder = destination.substr(0, destination.find_last_not_of('/') + 1)};
  }
  const size_t slash = destination.rfind('/');
  return {.folder = destination.substr(0, slash), .new_name = destination.substr(slash + 1)};
}

}  // namespace clusterctl

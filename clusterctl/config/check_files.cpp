#include "clusterctl/config/check_files.hpp"

#include <cstring>
#include <filesystem>

#include "clusterctl/config/text_file.hpp"
#include "common/os/files.hpp"
#include "common/wire/codec_definition.hpp"

namespace clusterctl {

template <>
inline constexpr auto stored_keys<SavedHost> =
    std::tuple(Key{"name", &SavedHost::name}, Key{"status", &SavedHost::status},
               Key{"readings", &SavedHost::readings}, Key{"counters", &SavedHost::counters},
               Key{"findings", &SavedHost::findings});

template <>
inline constexpr auto stored_keys<SavedCheck> =
    std::tuple(Key{"format", &SavedCheck::format}, Key{"time_us", &SavedCheck::time_us},
               Key{"hosts", &SavedCheck::hosts});

std::vector<CheckScript> read_check_scripts(const Strings& paths) {
  std::vector<CheckScript> scripts;
  for (const auto& path : paths)
    scripts.push_back({std::filesystem::path(path).stem(), read_typed_file(path)});
  return scripts;
}

SavedCheck read_saved_check(const std::string& path) {
  const std::string fix = "name a file that check --save wrote";
  const auto text = read_file(path);
  if (!text)
    throw InputError(format_text("--since: cannot read {}: {}", path, std::strerror(errno)), fix);
  SavedCheck saved;
  try {
    saved = Codec<SavedCheck>::decode(*text);
  } catch (const Error&) {
    saved.format = 0;
  }
  if (saved.format < 1)
    throw InputError(format_text("--since: {} is not a saved check", path), fix);
  if (saved.format > saved_check_format) {
    throw InputError(format_text("--since: {} was saved by a newer clusterctl", path),
                     "upgrade this one");
  }
  return saved;
}

std::string saved_check_text(const SavedCheck& check) {
  return dump_json(reflect(check), 1) + "\n";
}

}  // namespace clusterctl

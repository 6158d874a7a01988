#include "clusterctl/remote/ssh/known_hosts.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "clusterctl/remote/ssh/failure.hpp"
#include "clusterctl/remote/ssh/patterns.hpp"
#include "clusterctl/remote/trace/trace.hpp"
#include "common/digest/digest.hpp"
#include "common/os/fd.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

constexpr std::string_view hashed_mark = "|1|";
constexpr size_t salt_bytes = 20;

bool append_line(const std::string& path, const std::string& line) {
  make_private_folders(parent_folder(path));
  const Fd file(::open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!file) return false;
  char last = '\n';
  if (const off_t size = ::lseek(file.get(), 0, SEEK_END); size > 0) {
    if (::pread(file.get(), &last, 1, size - 1) != 1) return false;
  }
  return write_all(file.get(), (last == '\n' ? "" : "\n") + line + "\n");
}

}  // namespace

std::string name_on_file(const SshSettings& settings) {
  if (!settings.host_key_alias.empty()) return settings.host_key_alias;
  return settings.port == 22 ? settings.hostname
                             : format_text("[{}]:{}", settings.hostname, settings.port);
}

std::string key_type(std::string_view key) {
  // The name follows its 32-bit length.
  if (key.size() < 4) return {};
  return std::string(key.substr(4, static_cast<unsigned char>(key[3])));
}

std::optional<KnownHosts::Entry> KnownHosts::parse_line(const std::string& line,
                                                        const std::string& file) {
  Strings fields = words(line);
  if (fields.empty() || fields[0].starts_with('#')) return std::nullopt;
  if (!fields[0].starts_with('@')) fields.insert(fields.begin(), "");
  if (fields.size() < 4) return std::nullopt;
  Entry entry{.key = {fields[0], fields[2], from_base64(fields[3]), file}};
  if (key_type(entry.key.key) != entry.key.type) return std::nullopt;
  if (!fields[1].starts_with(hashed_mark)) {
    entry.patterns = split(lower(fields[1]), ',');
    return entry;
  }
  const Strings parts = split(fields[1].substr(hashed_mark.size()), '|');
  entry.salt = from_base64(parts.front());
  entry.hash = from_base64(parts.back());
  return entry;
}

std::vector<KnownHosts::Entry>& KnownHosts::entries_of(const std::string& file) {
  const auto [known, is_new] = files_.try_emplace(file);
  if (is_new) {
    for (const auto& line : split(read_file(file).value_or(""), '\n')) {
      if (auto entry = parse_line(line, file)) known->second.push_back(std::move(*entry));
    }
  }
  return known->second;
}

std::vector<KnownKey> KnownHosts::keys_for(const SshSettings& settings) {
  const std::string name = name_on_file(settings);
  std::vector<KnownKey> keys;
  for (const auto* files : {&settings.user_known_hosts, &settings.global_known_hosts}) {
    for (const auto& file : *files) {
      const auto [found, is_new] = found_.try_emplace({file, name});
      if (is_new) {
        for (const auto& entry : entries_of(file)) {
          const bool matches = entry.salt.empty() ? matches_patterns(name, entry.patterns)
                                                  : hmac_sha1(entry.salt, name) == entry.hash;
          if (matches) found->second.push_back(entry.key);
        }
      }
      keys.insert(keys.end(), found->second.begin(), found->second.end());
    }
  }
  return keys;
}

void KnownHosts::verify(const SshSettings& settings, const std::string& key) {
  const auto has_key = [&](const std::vector<KnownKey>& keys, std::string_view marker) {
    return std::ranges::any_of(
        keys, [&](const KnownKey& known) { return known.marker == marker && known.key == key; });
  };
  const auto keys = keys_for(settings);
  if (has_key(keys, "@revoked")) throw revoked_host_key();
  if (has_key(keys, "")) return;
  for (const auto& known : keys) {
    if (known.marker.empty()) throw changed_host_key(name_on_file(settings), known.file);
  }
  // Like `ssh`, take a key that is on file for the same host without its port.
  SshSettings without_port = settings;
  without_port.port = 22;
  const auto portless_keys = keys_for(without_port);
  if (has_key(portless_keys, "@revoked")) throw revoked_host_key();
  if (has_key(portless_keys, "")) return;
  if (settings.strict_host_keys) throw unknown_host_key();
  if (settings.asks_about_host_keys) {
    const Unreachable refusal = unconfirmed_host_key();
    throw NeedsSystemSsh(refusal.fault(), refusal.what(), refusal.fix());
  }
  record(settings, key);
}

void KnownHosts::record(const SshSettings& settings, const std::string& key) {
  if (settings.user_known_hosts.empty()) return;
  const std::string& file = settings.user_known_hosts.front();
  const std::string name = name_on_file(settings);
  std::string written_name = name;
  if (settings.hash_known_hosts) {
    const std::string salt = random_bytes(salt_bytes);
    written_name =
        format_text("{}{}|{}", hashed_mark, to_base64(salt), to_base64(hmac_sha1(salt, name)));
  }
  const bool written = append_line(file, join({written_name, key_type(key), to_base64(key)}, " "));
  trace(name, (written ? "recorded its host key in " : "could not record its host key in ") + file);
  if (on_new_key) on_new_key(settings, written);
  found_[{file, name}].push_back({"", key_type(key), key, file});
}

}  // namespace clusterctl

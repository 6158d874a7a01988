// Our own reading of known_hosts: libssh2's knows no wildcards and no @revoked, and stops at the
// first line that it dislikes.
#pragma once

#include <functional>
#include <map>

#include "clusterctl/remote/ssh/config.hpp"

namespace clusterctl {

struct KnownKey {
  std::string marker;  // "@revoked", "@cert-authority" or nothing.
  std::string type;
  std::string key;
  std::string file;
};

// "host", "[host]:port" or the HostKeyAlias.
std::string name_on_file(const SshSettings& settings);

// The type that an SSH public key starts with, such as "ssh-ed25519".
std::string key_type(std::string_view key);

class KnownHosts {
public:
  std::vector<KnownKey> keys_for(const SshSettings& settings);

  // Records the key of an unknown host. Throws Unreachable if it is changed or revoked.
  void verify(const SshSettings& settings, const std::string& key);
  void record(const SshSettings& settings, const std::string& key);

  // Hears of each key that was to be recorded, and whether it was.
  std::function<void(const SshSettings&, bool)> on_new_key;

private:
  struct Entry {
    Strings patterns;
    std::string salt;  // With `hash`, in place of patterns.
    std::string hash;
    KnownKey key;
  };

  static std::optional<Entry> parse_line(const std::string& line, const std::string& file);
  std::vector<Entry>& entries_of(const std::string& file);

  std::map<std::string, std::vector<Entry>> files_;
  // Hashed lines make a look-up slow, so each name is looked up once in each file.
  std::map<std::pair<std::string, std::string>, std::vector<KnownKey>> found_;
};

}  // namespace clusterctl

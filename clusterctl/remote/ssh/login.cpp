#include "clusterctl/remote/ssh/login.hpp"

#include <libssh2.h>

#include <algorithm>

#include "clusterctl/remote/ssh/system_ssh.hpp"
#include "common/digest/digest.hpp"
#include "common/os/files.hpp"

namespace clusterctl {
namespace {

constexpr size_t largest_key_file = 65536;

// The public half that stands beside a key file, or in it; empty if there is none.
std::string public_key_of(const std::string& file) {
  const Strings fields = words(
      read_file(file.ends_with(".pub") ? file : file + ".pub", largest_key_file).value_or(""));
  return fields.size() >= 2 ? from_base64(fields[1]) : "";
}

class Login {
public:
  Login(SshSession& session, const SshSettings& settings)
      : session_(session), settings_(settings), agent_(nullptr, libssh2_agent_free) {}

  Task<> run() {
    std::string methods = co_await ask_methods();
    if (is_in()) co_return;
    if (contains(methods, "publickey")) {
      list_agent_keys();
      for (const auto& file : settings_.identity_files) {
        if (may_go_on()) co_await offer_file(file);
      }
      while (!settings_.identities_only && !agent_keys_.empty() && may_go_on()) {
        co_await offer_agent_key(agent_keys_.front(), "");
      }
      if (is_in()) co_return;
      // A key that was only the first of two factors changes the list.
      methods = co_await ask_methods();
    }
    give_up(methods);
  }

private:
  bool is_in() const { return libssh2_userauth_authenticated(session_.handle()) != 0; }
  bool may_go_on() const { return !is_in() && !session_.has_ended(); }

  Task<std::string> ask_methods() {
    const void* list = co_await session_.complete_pointer([this] {
      return libssh2_userauth_list(session_.handle(), settings_.user.data(), settings_.user.size());
    });
    co_return list != nullptr ? static_cast<const char*>(list) : "";
  }

  void list_agent_keys() {
    if (settings_.agent_socket.empty()) return;
    agent_.reset(libssh2_agent_init(session_.handle()));
    if (!agent_) return;
    libssh2_agent_set_identity_path(agent_.get(), settings_.agent_socket.c_str());
    if (libssh2_agent_connect(agent_.get()) != 0 ||
        libssh2_agent_list_identities(agent_.get()) != 0) {
      return;
    }
    libssh2_agent_publickey* key = nullptr;
    while (libssh2_agent_get_identity(agent_.get(), &key, key) == 0) {
      if (contains(key_type(blob_of(key)), "-cert-")) {
        ssh_may_do_better_ = true;
      } else {
        agent_keys_.push_back(key);
      }
    }
  }

  static std::string_view blob_of(const libssh2_agent_publickey* key) {
    return {reinterpret_cast<const char*>(key->blob), key->blob_len};
  }

  Task<> offer_agent_key(libssh2_agent_publickey* key, std::string file) {
    std::erase(agent_keys_, key);
    const std::string name = file.empty() ? "ssh-agent's keys" : file;
    if (!contains(offered_, name)) offered_.push_back(name);
    const long result = co_await session_.complete(
        [this, key] { return libssh2_agent_userauth(agent_.get(), settings_.user.c_str(), key); });
    ssh_may_do_better_ |= result != LIBSSH2_ERROR_AUTHENTICATION_FAILED;
  }

  Task<> offer_file(std::string file) {
    const auto in_agent = std::ranges::find(agent_keys_, public_key_of(file), blob_of);
    if (in_agent != agent_keys_.end()) {
      co_await offer_agent_key(*in_agent, file);
      co_return;
    }
    const auto key = read_file(file, largest_key_file);
    if (!key) co_return;
    const long result = co_await session_.complete([this, &key] {
      return libssh2_userauth_publickey_frommemory(session_.handle(), settings_.user.data(),
                                                   settings_.user.size(), nullptr, 0, key->data(),
                                                   key->size(), "");
    });
    if (result == 0 || result == LIBSSH2_ERROR_AUTHENTICATION_FAILED || session_.has_ended()) {
      offered_.push_back(file);
    } else {
      unusable_file_ = file;
    }
  }

  [[noreturn]] void give_up(const std::string& methods) const {
    const std::string& user = settings_.user;
    if (!methods.empty() && !contains(methods, "publickey")) {
      const Unreachable failure = needs_more_than_a_key(user, methods);
      if (!can_prompt() && !contains(methods, "gssapi")) throw Unreachable(failure);
      throw NeedsSystemSsh(failure.fault(), failure.what(), failure.fix());
    }
    const std::string message =
        offered_.empty()
            ? format_text("login as {} failed: there is no key to offer", user)
            : format_text("login as {} was refused with {}", user, join(offered_, ", "));
    if (!unusable_file_.empty()) {
      throw NeedsSystemSsh(
          SshFault::login,
          format_text("{}; {} has a passphrase or an unknown format", message, unusable_file_),
          "load it with " + shell_line({"ssh-add", unusable_file_}));
    }
    if (ssh_may_do_better_ || session_.has_ended() || contains(methods, "gssapi") ||
        contains(methods, "hostbased")) {
      throw NeedsSystemSsh(SshFault::login, message);
    }
    char* banner = nullptr;
    const bool has_banner = libssh2_userauth_banner(session_.handle(), &banner) == 0;
    throw Unreachable(SshFault::login, message).with_words(has_banner ? last_line(banner) : "");
  }

  SshSession& session_;
  const SshSettings& settings_;
  std::unique_ptr<LIBSSH2_AGENT, void (*)(LIBSSH2_AGENT*)> agent_;
  std::vector<libssh2_agent_publickey*> agent_keys_;  // Those not yet offered.
  Strings offered_;
  std::string unusable_file_;
  bool ssh_may_do_better_ = false;
};

}  // namespace

Task<> log_in(SshSession& session, const SshSettings& settings) {
  Login login(session, settings);
  co_await login.run();
}

}  // namespace clusterctl

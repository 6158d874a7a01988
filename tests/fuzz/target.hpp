// A target gives any bytes to some parsers. Each may refuse them with an Error; nothing else may go
// wrong, and what it accepts must have the properties that its callers rely on.
#pragma once

#include <functional>

#include "common/model/replies.hpp"
#include "common/text/error.hpp"
#include "common/text/strings.hpp"

namespace clusterctl::fuzz {

struct Target {
  std::string name;
  void (*run)(const std::string& bytes);
  Strings seeds;  // Valid inputs to begin from.
};

std::vector<Target> targets_of_users();
std::vector<Target> targets_of_hosts();
std::vector<Target> all_targets();

// Throws std::logic_error.
void require(bool holds, const std::string& property);
// UTF-8, without a control character but line ends and tabs.
void require_harmless(const std::string& shown);

// Runs `parse`, which may throw a `RpcError`.
template <class RpcError = Error>
void allow_refusal(const std::function<void()>& parse) {
  try {
    parse();
  } catch (const RpcError& refusal) {
    require(*refusal.what() != '\0', "a refusal says why");
  }
}

// The path of a file that holds `bytes` until the next call.
std::string as_file(const std::string& bytes);
// What `show` writes to standard output.
std::string printed_by(const std::function<void()>& show);

}  // namespace clusterctl::fuzz

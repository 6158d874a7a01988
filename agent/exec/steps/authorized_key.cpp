#include <sys/stat.h>
#include <unistd.h>

#include "agent/exec/steps/file_edit.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"
#include "common/text/public_key.hpp"

namespace clusterctl {
namespace {

using Content = std::optional<std::string>;

Account account_for(const Step& step) {
  if (!step.text("user").empty()) return find_account(step.text("user"));
  const bool through_sudo = ::geteuid() == 0 && !variable("SUDO_USER").empty();
  return through_sudo ? find_account(variable("SUDO_USER"))
                      : Account{{::geteuid(), ::getegid()}, home_folder()};
}

std::string with_keys(std::string content, const Step& step) {
  for (const auto& key : step.list("key")) {
    // The key itself counts, whatever its options and comment.
    const auto is_same = [blob = public_key_in(key)](const std::string& line) {
      return public_key_in(line) == blob;
    };
    content =
        step.wants_absence() ? without_lines(content, is_same) : with_line(content, key, is_same);
  }
  return content;
}

}  // namespace

Task<StepResult> apply_authorized_key(const Step& step) {
  const Account account = account_for(step);
  const std::string folder = account.home + "/.ssh";
  const std::string path = folder + "/authorized_keys";
  // Through a link of theirs, root would hand that user any file.
  if (account.owner.user != ::geteuid() && real_path(path) != path &&
      real_path(path) != real_path(account.home) + "/.ssh/authorized_keys") {
    throw Error(path + " is reached through a link", "run this step as that user");
  }
  if (!step.is_dry_run() && !step.wants_absence() && ::mkdir(folder.c_str(), 0700) == 0 &&
      ::chown(folder.c_str(), account.owner.user, account.owner.group) != 0) {
    throw_errno("cannot give away " + folder, "give the step sudo: true");
  }
  const auto change = [&step](const Content& old) -> Content {
    return old || !step.wants_absence() ? with_keys(old.value_or(""), step) : old;
  };
  FileEdit edit{.path = path, .change = change, .new_file_mode = 0600};
  if (!is_file(path)) edit.owner = account.owner;
  return edit_file(step, std::move(edit));
}

}  // namespace clusterctl

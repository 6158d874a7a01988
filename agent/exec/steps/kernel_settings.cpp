// The sysctl and limits steps, each of which keeps lines in one file of ours.
#include <fcntl.h>

#include <algorithm>

#include "agent/exec/steps/file_edit.hpp"
#include "common/os/files.hpp"

namespace clusterctl {
namespace {

using Content = std::optional<std::string>;

// Files are read in the order of their names, and the last one wins.
constexpr const char* sysctl_file = "/etc/sysctl.d/99-zz-clusterctl.conf";
constexpr const char* limits_file = "/etc/security/limits.d/99-zz-clusterctl.conf";

// As in sysctl.d(5): if a dot comes first, dots and slashes change places.
std::string proc_path(std::string name) {
  if (name.find('.') < name.find('/')) {
    for (char& letter : name) letter = letter == '.' ? '/' : letter == '/' ? '.' : letter;
  }
  return "/proc/sys/" + name;
}

void set_live(const std::string& name, const std::string& value) {
  const Fd file(::open(proc_path(name).c_str(), O_WRONLY | O_CLOEXEC));
  if (file && write_all(file.get(), value + "\n")) return;
  throw_errno(format_text("cannot set {} to {}", name, value),
              errno == EINVAL ? "check the value" : "give the step sudo: true; a container cannot");
}

}  // namespace

Task<StepResult> apply_sysctl(const Step& step) {
  const Variables settings = step.settings("settings");
  Strings changes;
  // The kernel first, so that a value which it refuses is not stored.
  for (const auto& [key, value] : settings) {
    const bool is_optional = key.starts_with('-');
    const std::string name = key.substr(is_optional ? 1 : 0);
    if (!is_file(proc_path(name))) {
      if (is_optional) continue;
      throw Error("its kernel has no setting called " + name,
                  format_text("check the name, or write -{} to skip such hosts", name));
    }
    const Strings now = words(read_file(proc_path(name)).value_or("?"));
    if (now == words(value)) continue;
    changes.push_back(format_text("set {} to {} (from {})", name, value, join(now, " ")));
    if (!step.is_dry_run()) set_live(name, value);
  }
  FileEdit edit{.path = sysctl_file};
  edit.change = [&settings](const Content& old) {
    std::string content = old.value_or("");
    for (const auto& [key, value] : settings) {
      const std::string name = key.substr(key.starts_with('-') ? 1 : 0);
      content =
          with_line(content, format_text("{} = {}", key, value), [&](const std::string& line) {
            return line.starts_with(name + " =") || line.starts_with("-" + name + " =");
          });
    }
    return content;
  };
  StepResult result = co_await edit_file(step, std::move(edit));
  if (!changes.empty()) result = {true, join(changes, ", "), result.diff};
  co_return result;
}

Task<StepResult> apply_limits(const Step& step) {
  // "*" leaves root out.
  const Strings domains = step.text("user").empty() ? Strings{"*", "root"} : step.list("user");
  FileEdit edit{.path = limits_file};
  edit.change = [&step, domains](const Content& old) {
    std::string content = old.value_or("");
    for (const auto& domain : domains) {
      for (const auto& [item, value] : step.settings("settings")) {
        const std::string start = format_text("{} - {} ", domain, item);
        content = with_line(content, start + value,
                            [&](const std::string& line) { return line.starts_with(start); });
      }
    }
    return content;
  };
  return edit_file(step, std::move(edit));
}

}  // namespace clusterctl

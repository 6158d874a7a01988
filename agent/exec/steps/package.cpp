#include <fnmatch.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "agent/exec/steps/package_lock.hpp"
#include "agent/facts/os_facts.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

bool fits(const std::string& pattern, const std::string& text) {
  return ::fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

// A row is "status|name|architecture|version|what it provides".
bool satisfies(const Strings& row, const std::string& package, bool by_name_only) {
  const Strings sides = split(package, '=');
  // The second letter is the state: installed, or only waiting for triggers.
  if (row.size() != 5 || row[0].size() < 2 || !contains("iWt", row[0].substr(1, 1))) return false;
  if (sides[0] == row[1] || sides[0] == row[1] + ":" + row[2]) {
    return sides.size() == 1 || fits(sides[1], row[3]);
  }
  return !by_name_only && std::ranges::any_of(split(row[4], ','), [&](const std::string& offer) {
    return !words(offer).empty() && words(offer).front() == package;
  });
}

Task<Strings> installed_by_dpkg(const Step& step, Strings packages) {
  const Strings query = {
      "dpkg-query", "--show",
      "--showformat=${db:Status-Abbrev}|${Package}|${Architecture}|${Version}|${Provides}\\n"};
  const Captured run = co_await step.run(query);
  if (!run.status.ok()) throw Error("dpkg-query failed: " + gist_of(run.error_output));
  std::vector<Strings> rows;
  for (const auto& line : split(run.output, '\n')) rows.push_back(split(line, '|'));
  std::erase_if(packages, [&](const std::string& package) {
    return std::ranges::none_of(
        rows, [&](const Strings& row) { return satisfies(row, package, step.wants_absence()); });
  });
  co_return packages;
}

Task<Strings> installed_by_rpm(const Step& step, Strings packages) {
  Strings installed;
  for (const auto& package : packages) {
    Strings query = {"rpm", "--query", "--quiet", package};
    Captured run = co_await step.run(query);
    if (!run.status.ok() && !step.wants_absence()) {
      query.insert(query.begin() + 2, "--whatprovides");
      run = co_await step.run(query);
    }
    if (run.status.ok()) installed.push_back(package);
  }
  co_return installed;
}

// Those that are not yet as the step wants them.
Task<Strings> pending_packages(const Step& step, bool is_debian) {
  Strings packages = step.list("name");
  const Strings installed =
      co_await (is_debian ? installed_by_dpkg : installed_by_rpm)(step, packages);
  std::erase_if(packages, [&](const std::string& package) {
    return contains(installed, package) != step.wants_absence();
  });
  co_return packages;
}

// It is never killed, and has no pipe to us that could break: half an installation is worse than
// one that nobody watches. Returns why it failed, or nothing.
Task<std::string> run_manager(const Step& step, Strings command) {
  co_await await_package_locks(step);
  const std::string name = command[0];
  command[0] = find_system_program(name);
  if (command[0].empty()) throw Error("it has no " + name, "install the packages with a command");
  Variables variables = all_variables();
  variables["DEBIAN_FRONTEND"] = "noninteractive";
  variables["NEEDRESTART_SUSPEND"] = "1";  // Ubuntu would restart services, or ask.
  const Fd output(::memfd_create("output", MFD_CLOEXEC));
  Child manager({.arguments = command,
                 .variables = variables,
                 .output = output.get(),
                 .errors = output.get(),
                 .outlives_us = true});
  try {
    const ExitStatus status = co_await within(step.time_left(), manager.wait());
    if (status.ok()) co_return "";
    const int64_t size = ::lseek(output.get(), 0, SEEK_END);
    co_return format_text("{} {}: {}", name, status.describe(),
                          gist_of(read_range(output, 0, size)));
  } catch (const Timeout&) {
    throw Error(name + " outlasted the step's timeout, and was left to finish",
                "run the playbook again, which waits for it");
  }
}

Strings manager_command(const Step& step, bool is_debian, const Strings& packages) {
  Strings command = is_debian ? words(
                                    "apt-get -y -q --allow-downgrades -o DPkg::Lock::Timeout=60 "
                                    "-o Dpkg::Options::=--force-confdef "
                                    "-o Dpkg::Options::=--force-confold")
                              : words("dnf -y --refresh");
  command.emplace_back(step.wants_absence() ? "remove" : "install");
  command.insert(command.end(), packages.begin(), packages.end());
  return command;
}

}  // namespace

Task<StepResult> apply_package(const Step& step) {
  const std::string family = read_os_release().os_family;
  if (family.empty()) {
    throw Error("its system uses neither apt nor dnf", "skip it with when: os_family");
  }
  const bool is_debian = family == "debian";
  const Strings pending = co_await pending_packages(step, is_debian);
  if (pending.empty()) co_return StepResult{};
  const StepResult result{true,
                          (step.wants_absence() ? "remove " : "install ") + join(pending, ", ")};
  if (step.is_dry_run()) co_return result;
  if (::geteuid() != 0) throw Error("only root may " + result.summary, "give the step sudo: true");

  // One dead repository need not matter, so its failure is told only if the rest fails too.
  std::string stale;
  if (is_debian && !step.wants_absence())
    stale = co_await run_manager(step, words("apt-get -q update"));
  const std::string failure = co_await run_manager(step, manager_command(step, is_debian, pending));
  if (!failure.empty()) {
    throw Error(failure + (stale.empty() ? "" : "; before that, " + stale),
                contains(failure, "dpkg --configure")
                    ? "run clusterctl run --sudo -- dpkg --configure -a"
                    : "check the names, and that the host reaches its repositories");
  }
  const Strings left = co_await pending_packages(step, is_debian);
  if (left.empty()) co_return result;
  throw Error(
      format_text("the package manager succeeded, but nothing changed for {}", join(left, ", ")),
      "name each package exactly, not by a pattern or a group");
}

}  // namespace clusterctl

#include "clusterctl/cloud/ec2/change_command.hpp"

#include "clusterctl/cli/values.hpp"
#include "clusterctl/ui/terminal.hpp"
#include "common/os/files.hpp"

namespace clusterctl {
namespace {

std::string billing_note(const Ec2Fleet& fleet) {
  return format_text(
      "fleet {0} may be billing: see clusterctl ec2 ls, and release it with clusterctl ec2 down "
      "{0} --region {1}",
      fleet.name, fleet.region);
}

}  // namespace

void Ec2ChangeCommand::validate() {
  require_input(is_plain_name(spec.name),
                spec.name.empty() ? "no fleet was named"
                                  : format_text("'{}' is not a valid fleet name", spec.name),
                "give a name of at most 64 letters, digits, dots, dashes and underscores");
  if (hosts.fleet.identity_files.empty()) return;
  const std::string identity = real_path(hosts.fleet.identity_files.front());
  // A hostfile has no quotes.
  if (words(identity).size() == 1 && !contains(identity, "#")) identity_for_hostfile_ = identity;
}

Task<int> Ec2ChangeCommand::run() {
  const LocatedFleet located =
      co_await locate_fleet(aws.settings(), spec.name, hosts.selection.path());
  const Ec2Fleet& fleet = located.fleet;
  require_owner(located, spec.owner);
  const RequestJournal note(fleet);
  Provisioning provisioning{located.aws_settings, note, tell};
  bool has_finished = false;
  try {
    Task<> work = change(located, provisioning);
    has_finished = co_await ends_before(told_to_end(), std::move(work));
  } catch (const std::exception&) {
    if (provisioning.may_bill) show_notice(billing_note(fleet));
    throw;
  }
  if (has_finished) co_return exit_success;
  show_notice(provisioning.may_bill ? billing_note(fleet)
                                    : "interrupted; nothing billable was created");
  co_return exit_interrupted;
}

void Ec2ChangeCommand::require_consent(const std::string& question) const {
  if (yes || confirm(question)) return;
  throw InputError("nothing was changed, since it was not confirmed", "add --yes");
}

std::vector<Host> Ec2ChangeCommand::reachable_hosts(const Ec2Fleet& fleet) const {
  std::vector<Host> instances = hosts_of(fleet);
  for (Host& host : instances) {
    if (!hosts.fleet.user.empty()) host.user = hosts.fleet.user;
    if (host.identity.empty() && !hosts.fleet.identity_files.empty()) {
      host.identity = identity_for_hostfile_;
    }
  }
  return instances;
}

void Ec2ChangeCommand::tell(const std::string& text) {
  text.starts_with("warning") ? show_notice(text) : Console::messages().line(text);
}

}  // namespace clusterctl

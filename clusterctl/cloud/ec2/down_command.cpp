#include "clusterctl/cloud/ec2/change_command.hpp"
#include "clusterctl/cloud/ec2/fleet_hostfile.hpp"
#include "clusterctl/cloud/ec2/output.hpp"
#include "clusterctl/cloud/ec2/release.hpp"
#include "clusterctl/job/artifacts/unsaved_work.hpp"

namespace clusterctl {
namespace {

class Ec2DownCommand final : public Ec2ChangeCommand {
public:
  Options options() override {
    return Options{{"NAME", &spec.name, "", "the fleet's name"},
                   {"--discard", &discards_work_, "", "also destroy running or unfetched work"},
                   {"--owner", &spec.owner, "USER@HOST", "release this colleague's fleet"},
                   {"-y,--yes", &yes, "", "do not ask"},
                   {"--dry-run", &dry_run, "", "show what would be removed"}} +
           aws.options();
  }

private:
  Task<> change(const LocatedFleet& located, Provisioning& provisioning) override {
    const Ec2Fleet& fleet = located.fleet;
    const bool is_there = !fleet.is_empty() || !provisioning.note.unsettled(fleet).empty();
    if (is_there) {
      provisioning.may_bill = !dry_run;
      tell(format_text("fleet {} in {} has {}", fleet.name, fleet.region, fleet_parts(fleet)));
      const Strings work = co_await find_work(fleet);
      if (!work.empty() && !discards_work_ && !dry_run) {
        throw Error("nothing was removed, because work would be lost\n" + join(work, "\n"),
                    "get it with clusterctl stop and fetch, or give it up with --discard");
      }
      for (const auto& line : work) show_notice("warning: " + line);
    } else {
      require_right_place(located);
    }
    if (is_there && !dry_run) {
      require_consent("remove them, with all that is on their disks?");
      co_await release(provisioning, fleet);
      tell(format_text("fleet {} is gone", fleet.name));
    }
    if (!dry_run) {
      remove_fleet_hostfile(hosts.selection.path(), fleet);
      FleetRecord record = record_of(fleet, provisioning.aws_settings);
      record.is_released = true;
      write_fleet_record(record);
    }
    for (const FleetRecord& other : located.namesakes) {
      show_notice(format_text("warning: another fleet {} is in {}", other.name, place_text(other)));
    }
    if (json) Console::results().write(fleet_json(fleet));
  }

  // What would be lost with the fleet's disks, or might be.
  Task<Strings> find_work(const Ec2Fleet& provisioned) const {
    Strings work;
    const std::vector<Host> instances = reachable_hosts(provisioned);
    if (const auto idle = std::ssize(provisioned.instances) - std::ssize(instances); idle > 0) {
      work.push_back(
          format_text("the work on {} that does not run is unknown", counted(idle, "instance")));
    }
    if (instances.empty()) co_return work;
    Fleet fleet(instances, hosts.fleet);
    const Strings unsaved = co_await find_unsaved_work(fleet);
    work.insert(work.end(), unsaved.begin(), unsaved.end());
    co_return work;
  }

  // That nothing is found here proves nothing, unless this is where the fleet was made.
  static void require_right_place(const LocatedFleet& located) {
    const Ec2Fleet& fleet = located.fleet;
    const std::string absence =
        format_text("{} of account {} has no fleet {}", fleet.region, fleet.account, fleet.name);
    if (!located.namesakes.empty() && (!located.record || located.record->is_released)) {
      throw Error(
          format_text("{}, but one was made in {}", absence, place_text(located.namesakes[0])),
          "give that --region, and the --profile or credentials of that account");
    }
    if (!located.record) {
      throw Error(absence,
                  "look for it with clusterctl ec2 ls --all-regions, and give its --region");
    }
    tell(absence);
  }

  bool discards_work_ = false;
};

}  // namespace

const SubcommandInfo ec2_down_command{.name = "ec2 down",
                                      .purpose = "Release a fleet, and all that was made for it",
                                      .example = "ec2 down big",
                                      .make = make_subcommand<Ec2DownCommand>,
                                      .host_use = HostUse::logs_in};

}  // namespace clusterctl

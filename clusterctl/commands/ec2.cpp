// ec2 up, ls and down.
#include "clusterctl/commands/commands.hpp"
#include "clusterctl/ec2/fleet_hostfile.hpp"
#include "clusterctl/ec2/release.hpp"
#include "clusterctl/jobs/reach.hpp"
#include "clusterctl/render/rentals.hpp"
#include "clusterctl/results/clean.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

void tell(const std::string& text) {
  text.starts_with("warning") ? show_notice(text) : Console::messages().line(text);
}

std::string billing_note(const RentedFleet& fleet) {
  return compose(
      "fleet {0} may be billing: see clusterctl ec2 ls --region {1}, and release it with "
      "clusterctl ec2 down {0} --region {1}",
      fleet.name, fleet.region);
}

void require_consent(const Flags& flags, const std::string& question) {
  if (flags.yes || confirm(question)) return;
  throw InputError("nothing was changed, since it was not confirmed", "add --yes");
}

std::vector<Host> reachable_hosts(const RentedFleet& fleet, const Flags& flags) {
  std::vector<Host> hosts = hosts_of(fleet);
  for (Host& host : hosts) {
    if (!flags.fleet.user.empty()) host.user = flags.fleet.user;
    if (host.identity.empty() && !flags.fleet.identity_files.empty()) {
      host.identity = flags.cloud.identity_for_hostfile;
    }
  }
  return hosts;
}

// An instance gets its time limit when it is launched, and keeps it.
void warn_of_later_ends(const RentedFleet& fleet, std::chrono::seconds ttl) {
  const int64_t wanted_us = wall_clock_us() + std::chrono::microseconds(ttl).count();
  const auto later = std::ranges::count_if(fleet.instances, [&](const Instance& one) {
    return one.ends_us == 0 || one.ends_us > wanted_us;
  });
  if (ttl == 0s || later == 0) return;
  show_notice(compose(
      "warning: --ttl does not apply to the {} that the fleet has already; see clusterctl ec2 ls",
      counted(later, "instance")));
}

Task<> bring_up(const Flags& flags, RentedFleet fleet, Renting& renting) {
  const CloudFlags& cloud = flags.cloud;
  renting.may_bill = !fleet.instances.empty();
  if (!flags.dry_run) fleet = co_await settle_launch(renting, std::move(fleet));
  RentalOffer offer = co_await make_offer(cloud.aws_settings, cloud.order, fleet, flags.fleet.user);
  const Console& console = flags.dry_run && !flags.json ? Console::results() : Console::messages();
  if (offer.lacking > 0) {
    show_offer(console, offer);
  } else {
    console.line(compose("fleet {} has {} already, so nothing is rented", fleet.name,
                         counted(std::ssize(fleet.instances), "instance")));
  }
  warn_of_later_ends(fleet, cloud.order.ttl);
  if (flags.dry_run) {
    if (flags.json) Console::results().write(offer_json(offer));
    co_return;
  }
  if (offer.lacking > 0) require_consent(flags, "rent them?");
  fleet = co_await rent(renting, std::move(offer));

  const std::vector<Host> hosts = reachable_hosts(fleet, flags);
  write_fleet_hostfile(flags.hosts.path(), fleet, hosts);
  if (hosts.size() < fleet.instances.size()) {
    throw Error(compose("only {} of its {} run", hosts.size(),
                        counted(std::ssize(fleet.instances), "instance")),
                "start the others with aws ec2 start-instances, and run this again");
  }
  if (cloud.ssh_wait_s > 0) {
    tell("waiting for SSH");
    Fleet reached(hosts, flags.fleet);
    co_await await_logins(reached, std::chrono::seconds(*cloud.ssh_wait_s));
  }
  if (flags.json) {
    Console::results().write(fleet_json(fleet, flags.hosts.path()));
  } else {
    Console::results().line(compose("fleet {} is up, and {} lists its {}", fleet.name,
                                    flags.hosts.path(), counted(std::ssize(hosts), "host")));
  }
}

Task<> warn_of_work(const RentedFleet& rented, const Flags& flags) {
  const std::vector<Host> hosts = reachable_hosts(rented, flags);
  if (hosts.empty()) co_return;
  Fleet fleet(hosts, flags.fleet);
  const JobSearch search = co_await list_jobs(fleet, 0);
  if (!search.silent.empty()) {
    show_notice(compose("warning: {} did not answer, so work there is unknown: {}",
                        counted(std::ssize(search.silent), "host"), search.silent[0].why));
  }
  const Cleaning work = co_await plan_cleaning(fleet, search, INT64_MAX);
  for (const KeptJob& job : work.kept)
    show_notice(compose("warning: job {} is still running", job.id));
  for (const auto& id : work.unfetched) {
    show_notice(compose(
        "warning: job {0} has results that were never fetched; clusterctl fetch {0} gets them",
        id));
  }
}

Task<> take_down(const Flags& flags, RentedFleet fleet, Renting& renting) {
  const bool is_there = !fleet.is_empty() || !renting.note.unsettled(fleet).empty();
  if (is_there) {
    co_await warn_of_work(fleet, flags);
    tell(compose("fleet {} in {} has {}", fleet.name, fleet.region, fleet_parts(fleet)));
  } else {
    tell(compose("{} has no fleet {}", fleet.region, fleet.name));
  }
  if (is_there && !flags.dry_run) {
    require_consent(flags, "remove them, with all that is on their disks?");
    renting.may_bill = true;
    co_await release(renting, fleet);
    remove_fleet_hostfile(flags.hosts.path(), fleet);
    tell(compose("fleet {} is gone", fleet.name));
  }
  if (flags.json) Console::results().write(fleet_json(fleet));
}

}  // namespace

Task<int> run_ec2_change(const Flags& flags) {
  const RentedFleet fleet = co_await find_fleet(flags.cloud.aws_settings, flags.cloud.order.name);
  const bool is_up = flags.verb == Verb::ec2_up;
  if (is_up) require_free_hostfile(flags.hosts.path(), fleet);
  const LaunchNote note(fleet);
  Renting renting{flags.cloud.aws_settings, note, tell};
  bool has_finished = false;
  try {
    Task<> work = is_up ? bring_up(flags, fleet, renting) : take_down(flags, fleet, renting);
    has_finished = co_await ends_before(told_to_end(), std::move(work));
  } catch (const std::exception&) {
    if (renting.may_bill) show_notice(billing_note(fleet));
    throw;
  }
  if (has_finished) co_return exit_success;
  show_notice(renting.may_bill ? billing_note(fleet) : "interrupted; nothing that costs was made");
  co_return exit_interrupted;
}

Task<int> run_ec2_ls(const Flags& flags) {
  const auto fleets = co_await list_fleets(flags.cloud.aws_settings, flags.all);
  if (flags.json) {
    Console::results().write(fleets_json(fleets));
  } else if (fleets.empty()) {
    Console::messages().line("no fleets");
  } else {
    show_fleets(fleets);
  }
  co_return exit_success;
}

}  // namespace clusterctl

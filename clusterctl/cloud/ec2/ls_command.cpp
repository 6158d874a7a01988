#include <algorithm>
#include "clusterctl/cli/shared_options.hpp"
#include "clusterctl/cli/subcommand.hpp"
#include "clusterctl/cloud/ec2/locate.hpp"
#include "clusterctl/cloud/ec2/output.hpp"

namespace clusterctl {
namespace {

class Ec2LsCommand final : public Subcommand {
public:
  Options options() override {
    return Options{{"-a,--all-regions", &in_all_regions_, "", "look in every region"}} +
           aws_.options();
  }

  Task<int> run() override {
    const FleetListing listing = co_await list_known_fleets(aws_.settings(), in_all_regions_);
    if (json) {
      Console::results().write(fleets_json(listing.fleets));
    } else if (!listing.fleets.empty()) {
      show_fleets(listing.fleets);
    } else if (listing.missing.empty()) {
      Console::messages().line("no fleets");
    }
    for (const Ec2Fleet& fleet : listing.fleets) {
      const int64_t idle = std::ranges::count(fleet.addresses, "", &ElasticAddress::association);
      if (idle == 0 || !fleet.instances.empty()) continue;
      show_notice(format_text(
          "warning: fleet {0} has ended, and still pays for {1}; run clusterctl ec2 down {0}",
          fleet.name, counted(idle, "Elastic IP")));
    }
    for (const Error& gap : listing.missing) show_error(gap);
    co_return listing.missing.empty() ? exit_success : exit_failure;
  }

private:
  AwsOptions aws_;
  bool in_all_regions_ = false;
};

}  // namespace

const SubcommandInfo ec2_ls_command{.name = "ec2 ls",
                                    .purpose = "List the provisioned fleets",
                                    .example = "ec2 ls --all-regions",
                                    .make = make_subcommand<Ec2LsCommand>,
                                    .host_use = HostUse::none};

}  // namespace clusterctl

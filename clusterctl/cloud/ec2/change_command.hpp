// What ec2 up and ec2 down share.
#pragma once

#include "clusterctl/cli/shared_options.hpp"
#include "clusterctl/cli/subcommand.hpp"
#include "clusterctl/cloud/ec2/locate.hpp"
#include "clusterctl/cloud/ec2/provision.hpp"

namespace clusterctl {

class Ec2ChangeCommand : public Subcommand {
public:
  void validate() override;
  // Finds the fleet and changes it. If that is cut short, says whether anything may bill.
  Task<int> run() override;

protected:
  virtual Task<> change(const LocatedFleet& located, Provisioning& provisioning) = 0;

  // Throws InputError.
  void require_consent(const std::string& question) const;
  std::vector<Host> reachable_hosts(const Ec2Fleet& fleet) const;
  static void tell(const std::string& text);

  FleetSpec spec;
  AwsOptions aws;
  bool dry_run = false;
  bool yes = false;

private:
  std::string identity_for_hostfile_;
};

}  // namespace clusterctl

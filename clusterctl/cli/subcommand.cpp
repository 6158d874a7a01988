#include "clusterctl/cli/subcommand.hpp"

namespace clusterctl {

Task<int> FleetSubcommand::run() {
  Fleet fleet(select_hosts(hosts.selection), hosts.fleet);
  co_return co_await run_on(fleet);
}

}  // namespace clusterctl

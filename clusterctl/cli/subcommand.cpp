#include "clusterctl/cli/subcommand.hpp"

namespace clusterctl {

Task<int> FleetSubcommand::run() {
  std::vector<Host> selected = co_await hosts.select();
  Fleet fleet(std::move(selected), hosts.fleet);
  co_return co_await run_on(fleet);
}

}  // namespace clusterctl

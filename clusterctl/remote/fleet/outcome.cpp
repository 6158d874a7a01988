#include "clusterctl/remote/fleet/outcome.hpp"

#include "clusterctl/remote/ssh/failure.hpp"

namespace clusterctl {

Task<> record(Outcome& outcome, Task<> work) {
  outcome.ending = Ending::interrupted;
  try {
    co_await work;
    if (outcome.ending == Ending::interrupted && outcome.message.empty()) {
      outcome.ending = Ending::ok;
    }
  } catch (const Unreachable& error) {
    outcome = {outcome.host, Ending::unreachable, error.what(), error.fix()};
  } catch (const Error& error) {
    outcome = {outcome.host, Ending::failed, error.what(), error.fix()};
  }
}

}  // namespace clusterctl

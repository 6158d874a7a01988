#pragma once

#include "clusterctl/remote/fleet/outcome.hpp"
#include "clusterctl/ui/json_parts.hpp"

namespace clusterctl {

inline Json outcome_json(const Outcome& outcome, const Json& fields) {
  Json host = {{"name", outcome.host},
               {"status", name_of(outcome.ending)},
               {"message", text_or_null(outcome.message)},
               {"fix", text_or_null(outcome.fix)}};
  host.update(fields);
  return host;
}

}  // namespace clusterctl

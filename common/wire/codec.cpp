#include "common/model/requests.hpp"
#include "common/wire/reflect.hpp"

namespace clusterctl {

Json parse_json(std::string_view text) {
  // Copying a value recurses, so depth is bounded before one exists.
  const auto limit_depth = [](int depth, Json::parse_event_t, const Json&) {
    constexpr int deepest = 32;
    if (depth > deepest) throw Error("JSON is nested too deeply");
    return true;
  };
  return Json::parse(text, limit_depth);
}

std::string dump_json(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

template struct Codec<Done>;
template struct Codec<FactsReply>;
template struct Codec<GatherFacts>;
template struct Codec<JobList>;
template struct Codec<JobRecord>;
template struct Codec<ListJobs>;
template struct Codec<ListenForProbes>;
template struct Codec<Listening>;
template struct Codec<LogChunks>;
template struct Codec<ProbePeers>;
template struct Codec<ProbeResults>;
template struct Codec<Progress>;
template struct Codec<ReadLogs>;
template struct Codec<Refusal>;
template struct Codec<StartKeeper>;
template struct Codec<StartSupervisor>;
template struct Codec<StopJob>;

}  // namespace clusterctl

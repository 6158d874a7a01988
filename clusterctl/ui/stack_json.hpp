#pragma once

#include "clusterctl/ui/json_parts.hpp"
#include "common/model/stack_group.hpp"

namespace clusterctl {

inline Json stack_frame_json(const StackFrame& frame) {
  return {{"function", frame.function},
          {"file", text_or_null(frame.file)},
          {"line", frame.file.empty() ? Json() : Json(frame.line)}};
}

inline Json stack_group_json(const StackGroup& group) {
  Json json = {{"ranks", group.ranks}, {"host", group.host}};
  json.update(stack_frame_json(group.place));
  json["state"] = text_or_null(group.state);
  json["in_collective"] = group.is_in_collective;
  return json;
}

}  // namespace clusterctl

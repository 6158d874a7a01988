#pragma once

#include "common/text/strings.hpp"
#include "common/wire/reflect.hpp"

namespace clusterctl {

inline constexpr int schema = 1;

// With the schema's number, and a line end.
inline std::string document(const Json& fields) {
  Json object = {{"schema", schema}};
  object.update(fields);
  return dump_json(object, 2) + "\n";
}

inline Json seconds_json(int64_t time_us) {
  return static_cast<double>(time_us) / 1e6;
}

inline Json text_or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

template <class Items, class Convert>
Json list_of(const Items& items, Convert convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

}  // namespace clusterctl

#include <vector>

#include "common/text/strings.hpp"
#include "common/wire/reflect.hpp"

namespace clusterctl {
namespace {

// Copying a value recurses.
constexpr size_t deepest = 32;
// Two bytes of text can stand for a large struct.
constexpr int64_t max_containers = 500'000;
constexpr int64_t max_values = 4'000'000;
// An object that keeps its order compares each key with all before it. This allows one of 20,000.
constexpr int64_t max_key_comparisons = 200'000'000;

// Before anything is built. The parser's own hook for this takes quadratic time on a long list.
void require_modest_shape(std::string_view text) {
  std::vector<int64_t> keys = {0};  // So far, in each container that is open.
  int64_t containers = 0;
  int64_t values = 0;
  int64_t comparisons = 0;
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char mark = text[at];
    if (mark == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (mark == '\\') ++at;
    } else if (mark == '{' || mark == '[') {
      if (keys.size() > deepest) throw Error("JSON is nested too deeply");
      keys.push_back(0);
      ++containers;
    } else if ((mark == '}' || mark == ']') && keys.size() > 1) {
      keys.pop_back();
    } else if (mark == ':') {
      comparisons += keys.back()++;
    } else if (mark == ',') {
      ++values;
    }
  }
  if (containers > max_containers || values > max_values || comparisons > max_key_comparisons) {
    throw Error("JSON has too many parts");
  }
}

}  // namespace

Json parse_json(std::string_view text) {
  require_modest_shape(text);
  return Json::parse(text);
}

Json parse_json_or_null(std::string_view text) {
  try {
    return parse_json(text);
  } catch (const Error&) {
    return {};
  } catch (const Json::exception&) {
    return {};
  }
}

std::string dump_json(const Json& json, int indent) {
  std::string text = json.dump(indent, ' ', false, Json::error_handler_t::replace);
  if (text.find('\xC2') == std::string::npos && text.find('\x7F') == std::string::npos) return text;
  // JSON lets the controls from U+007F to U+009F stand, and terminals obey some of them.
  std::string safe;
  for (size_t at = 0; at < text.size(); ++at) {
    const bool is_high_control =
        text[at] == '\xC2' && static_cast<unsigned char>(text[at + 1]) < 0xA0;
    if (is_high_control) ++at;
    if (is_high_control || text[at] == '\x7F') {
      safe += "\\u00" + to_hex({&text[at], 1});
    } else {
      safe += text[at];
    }
  }
  return safe;
}

}  // namespace clusterctl

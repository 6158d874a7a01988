#include "common/wire/log_line.hpp"

#include "common/text/strings.hpp"

namespace clusterctl {

std::string encode_log_line(int64_t time_us, std::string_view text) {
  return std::to_string(time_us).append(" ").append(text).append("\n");
}

LogLine decode_log_line(std::string_view line) {
  const size_t space = line.find(' ');
  const auto time_us = parse_integer(line.substr(0, space));
  if (!time_us || space == std::string_view::npos) return {0, std::string(line)};
  return {*time_us, std::string(line.substr(space + 1))};
}

}  // namespace clusterctl

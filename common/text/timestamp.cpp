#include "common/text/timestamp.hpp"

#include <algorithm>
#include <ctime>

#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

// std::chrono would need a time zone database at the path of the machine that built this.
std::string time_text(int64_t time_us, const char* pattern, tm* (*break_down)(const time_t*, tm*)) {
  const time_t seconds = time_us / 1'000'000;
  tm parts{};
  break_down(&seconds, &parts);
  char text[64];
  return {text, std::strftime(text, sizeof text, pattern, &parts)};
}

}  // namespace

std::string utc_time(int64_t time_us, const char* pattern) {
  return time_text(time_us, pattern, ::gmtime_r);
}

std::string local_time(int64_t time_us, const char* pattern) {
  return time_text(time_us, pattern, ::localtime_r);
}

std::string timestamp_text(int64_t time_us) {
  return utc_time(time_us, "%FT%TZ");
}

std::optional<int64_t> parse_timestamp(const std::string& text) {
  tm utc{};
  const char* rest = ::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &utc);
  if (rest == nullptr) return std::nullopt;
  int64_t seconds = ::timegm(&utc);
  const std::string_view tail = rest;
  if (const size_t sign = tail.find_first_of("+-"); sign != std::string_view::npos) {
    const auto hours = parse_integer(tail.substr(sign + 1, 2));
    const auto minutes = parse_integer(tail.substr(tail.size() - std::min<size_t>(2, tail.size())));
    if (!hours || !minutes) return std::nullopt;
    seconds += (*hours * 3600 + *minutes * 60) * (tail[sign] == '+' ? -1 : 1);
  }
  return seconds * 1'000'000;
}

std::string duration_text(int64_t duration_us) {
  const int64_t seconds = duration_us / 1'000'000;
  if (seconds < 60)
    return format_text("{:.1f} s", std::max(0.0, static_cast<double>(duration_us) / 1e6));
  if (seconds < 3600) return format_text("{} min {} s", seconds / 60, seconds % 60);
  return format_text("{} h {} min", seconds / 3600, seconds / 60 % 60);
}

}  // namespace clusterctl

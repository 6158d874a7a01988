#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace clusterctl {

// `pattern` is strftime's.
std::string utc_time(int64_t time_us, const char* pattern);
std::string local_time(int64_t time_us, const char* pattern);

// "2026-01-31T23:59:00Z".
std::string timestamp_text(int64_t time_us);
// That, or with a fraction, which is dropped, or an offset such as "+01:00".
std::optional<int64_t> parse_timestamp(const std::string& text);

// "4.2 s", "3 min 20 s" or "5 h 12 min".
std::string duration_text(int64_t duration_us);

}  // namespace clusterctl

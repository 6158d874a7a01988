#pragma once

#include <cstdint>
#include <string>

namespace clusterctl {

// `pattern` is strftime's.
std::string local_time(int64_t time_us, const char* pattern);

// "4.2 s", "3 min 20 s" or "5 h 12 min".
std::string duration_text(int64_t duration_us);

}  // namespace clusterctl

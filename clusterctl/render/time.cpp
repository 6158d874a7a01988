#include "clusterctl/render/time.hpp"

#include <algorithm>
#include <ctime>

#include "common/text/strings.hpp"

namespace clusterctl {

std::string local_time(int64_t time_us, const char* pattern) {
  const time_t seconds = time_us / 1'000'000;
  tm local{};
  ::localtime_r(&seconds, &local);
  char text[64];
  return {text, std::strftime(text, sizeof text, pattern, &local)};
}

std::string duration_text(int64_t duration_us) {
  const int64_t seconds = duration_us / 1'000'000;
  if (seconds < 60)
    return compose("{:.1f} s", std::max(0.0, static_cast<double>(duration_us) / 1e6));
  if (seconds < 3600) return compose("{} min {} s", seconds / 60, seconds % 60);
  return compose("{} h {} min", seconds / 3600, seconds / 60 % 60);
}

}  // namespace clusterctl

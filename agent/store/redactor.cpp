#include "agent/store/redactor.hpp"

#include <algorithm>
#include "common/model/secrets.hpp"

namespace clusterctl {

Redactor::Redactor(const Variables& secrets) {
  for (const auto& [name, value] : secrets) {
    // Line by line, since a program may indent or tag the lines of a key.
    for (const auto& line : split(value, '\n')) {
      if (trim(line).size() < shortest_hidden_secret) continue;
      secrets_.push_back({std::string(trim(line)), "[" + name + "]"});
    }
  }
  std::ranges::sort(secrets_, std::greater<>(), [](const Secret& one) { return one.text.size(); });
}

std::string Redactor::feed(std::string_view bytes) {
  held_ += bytes;
  return take(false);
}

std::string Redactor::flush() {
  return take(true);
}

// Where the end of `text` could still become a secret; its size if nowhere.
size_t Redactor::first_unfinished(std::string_view text) const {
  const size_t longest = secrets_.empty() ? 0 : secrets_.front().text.size();
  for (size_t at = text.size() - std::min(text.size(), longest); at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    const auto continues = [&](const Secret& one) {
      return one.text.size() > rest.size() && one.text.starts_with(rest);
    };
    if (std::ranges::any_of(secrets_, continues)) return at;
  }
  return text.size();
}

std::string Redactor::take(bool stream_has_ended) {
  const size_t safe = stream_has_ended ? held_.size() : first_unfinished(held_);
  std::vector<size_t> next;
  for (const Secret& secret : secrets_) next.push_back(held_.find(secret.text));
  std::string clean;
  size_t done = 0;
  while (!next.empty()) {
    const auto first = std::ranges::min_element(next);
    if (*first >= safe) break;
    const Secret& secret = secrets_[first - next.begin()];
    clean.append(held_, done, *first - done).append(secret.label);
    done = *first + secret.text.size();
    for (size_t i = 0; i < next.size(); ++i) {
      if (next[i] < done) next[i] = held_.find(secrets_[i].text, done);
    }
  }
  if (done < safe) clean.append(held_, done, safe - done);
  held_.erase(0, std::max(done, safe));
  return clean;
}

}  // namespace clusterctl

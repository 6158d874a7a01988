#pragma once

#include "common/text/strings.hpp"

namespace clusterctl {

// Replaces the values of secrets in a stream by "[NAME]", however the stream is cut into pieces.
class Redactor {
public:
  explicit Redactor(const Variables& secrets);

  std::string feed(std::string_view bytes);
  // What was held back because a secret begins like it.
  std::string flush();

private:
  struct Secret {
    std::string text;
    std::string label;
  };
  size_t first_unfinished(std::string_view text) const;
  std::string take(bool stream_has_ended);

  std::vector<Secret> secrets_;  // The longest first, since one may hold another.
  std::string held_;
};

}  // namespace clusterctl

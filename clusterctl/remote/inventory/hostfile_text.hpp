#pragma once

#include "common/text/strings.hpp"

namespace clusterctl {

// A hostfile as lines of words, whatever editor saved it, and without its comments.
class HostfileText {
public:
  explicit HostfileText(std::string_view bytes);

  // The next line that has words. "slots = 4" is one word. Throws InputError.
  std::optional<Strings> next_line();
  size_t line_number() const { return line_number_; }

private:
  std::string without_comments(std::string_view line);

  Strings lines_;
  size_t line_number_ = 0;
  size_t open_comment_line_ = 0;
};

}  // namespace clusterctl

#pragma once

#include <cstdint>
#include <optional>

#include "common/text/strings.hpp"

namespace clusterctl {

// Rich erases its display with this before it draws it again. Each line of such a display is given
// out behind it, since it may change while the program does nothing.
inline constexpr std::string_view erase_line = "\x1b[2K";

// Cuts a program's output into log lines. A progress bar, which redraws itself after a carriage
// return, gives its lines once a second and its last state.
class LineSplitter {
public:
  Strings feed(std::string_view bytes, int64_t now_us);
  // What is held back for want of a line end.
  Strings flush();

private:
  void end_line();
  void redraw(int64_t now_us);
  void erase();

  Strings lines_;  // Complete, and not yet given out.
  std::string line_;
  bool redrawn_ = false;                // The line so far has had a carriage return.
  std::optional<std::string> skipped_;  // Its newest state, if that was not given out.
  std::optional<int64_t> last_redraw_us_;
  bool is_display_ = false;  // The line so far has been erased.
  bool was_shown_ = false;   // Its last state was given out, and so are the lines above it.
  size_t lines_above_ = 0;   // How many of a display's lines were erased last time.
};

}  // namespace clusterctl

#include "common/wire/line_splitter.hpp"

#include <algorithm>
#include <utility>

#include "common/wire/log_line.hpp"

namespace clusterctl {
namespace {

constexpr int64_t redraw_period_us = 1'000'000;
constexpr std::string_view cursor_up = "\x1b[1A";

// A long line is cut a little early if that keeps a UTF-8 character whole.
bool must_cut_before(char byte, size_t length) {
  const bool continues_character = (static_cast<unsigned char>(byte) & 0xC0U) == 0x80;
  return length >= max_log_text || (length + 3 >= max_log_text && !continues_character);
}

}  // namespace

Strings LineSplitter::feed(std::string_view bytes, int64_t now_us) {
  for (const char byte : bytes) {
    if (byte == '\n') {
      end_line();
    } else if (byte == '\r') {
      redraw(now_us);
    } else {
      if (must_cut_before(byte, line_.size())) end_line();
      line_ += byte;
      if (byte == erase_line.back() && line_.ends_with(erase_line)) erase();
    }
  }
  // The upper lines of a display are kept until it is known whether they are erased.
  const auto kept = lines_.end() - static_cast<ptrdiff_t>(
                                       line_.empty() ? 0 : std::min(lines_above_, lines_.size()));
  Strings lines(std::make_move_iterator(lines_.begin()), std::make_move_iterator(kept));
  lines_.erase(lines_.begin(), kept);
  return lines;
}

Strings LineSplitter::flush() {
  if (!line_.empty() || skipped_) {
    if (is_display_ && !line_.empty()) line_.insert(0, erase_line);
    end_line();
    redrawn_ = true;  // The line end, if it still comes, adds no empty line.
  }
  return std::exchange(lines_, {});
}

void LineSplitter::end_line() {
  // Rich shows the cursor again when its display has ended.
  if (contains(line_, "\x1b[?25h")) {
    is_display_ = false;
    lines_above_ = 0;
  }
  if (!line_.empty() || !redrawn_ || is_display_) {
    lines_.push_back(std::exchange(line_, {}));
  } else if (skipped_) {
    lines_.push_back(*skipped_);
  }
  skipped_.reset();
  redrawn_ = false;
}

void LineSplitter::redraw(int64_t now_us) {
  // Another writer has ended the line, and what it wrote must not be erased with the display.
  was_shown_ = line_.empty();
  if (line_.empty()) return;
  redrawn_ = true;
  skipped_ = std::string(is_display_ ? erase_line : "") + std::exchange(line_, {});
  if (last_redraw_us_ && now_us - *last_redraw_us_ < redraw_period_us) return;
  last_redraw_us_ = now_us;
  was_shown_ = true;
  for (size_t i = lines_.size() - std::min(lines_above_, lines_.size()); i < lines_.size(); ++i)
    lines_[i].insert(0, erase_line);
  lines_.push_back(*std::exchange(skipped_, {}));
}

void LineSplitter::erase() {
  const bool is_above = line_.ends_with(std::string(cursor_up) + std::string(erase_line));
  if (!is_above && line_.size() > erase_line.size()) return;
  if (is_above && !was_shown_ && !lines_.empty()) lines_.pop_back();
  lines_above_ = is_above ? lines_above_ + 1 : 0;
  is_display_ = true;
  line_.clear();
}

}  // namespace clusterctl

#include "common/text/diff.hpp"

#include <algorithm>

#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

constexpr size_t context_lines = 2;
constexpr size_t max_shown_lines = 200;
constexpr size_t max_shown_line = 500;
constexpr size_t largest_table = 4'000'000;

struct Edit {
  char mark;
  std::string_view text;
};
using Lines = std::vector<std::string_view>;

// Each with its line end, so that adding the last one is a difference too.
Lines lines_of(std::string_view text) {
  Lines lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

// By the longest common subsequence of what lies between the equal beginnings and ends.
std::vector<Edit> edits_between(const Lines& old, const Lines& young) {
  const size_t head = std::ranges::mismatch(old, young).in1 - old.begin();
  size_t rows = old.size() - head;
  size_t columns = young.size() - head;
  for (; rows > 0 && columns > 0 && old[head + rows - 1] == young[head + columns - 1]; --rows) {
    --columns;
  }
  const bool fits = rows * columns <= largest_table;
  std::vector<int> table(fits ? (rows + 1) * (columns + 1) : 0);
  const auto common = [&](size_t i, size_t j) -> int& { return table[i * (columns + 1) + j]; };
  for (size_t i = rows; fits && i-- > 0;) {
    for (size_t j = columns; j-- > 0;) {
      common(i, j) = old[head + i] == young[head + j]
                         ? common(i + 1, j + 1) + 1
                         : std::max(common(i + 1, j), common(i, j + 1));
    }
  }
  std::vector<Edit> edits;
  for (size_t i = 0; i < head; ++i) edits.push_back({' ', old[i]});
  for (size_t i = 0, j = 0; i < rows || j < columns;) {
    if (i < rows && j < columns && old[head + i] == young[head + j]) {
      edits.push_back({' ', old[head + i++]});
      ++j;
    } else if (j == columns || (i < rows && (!fits || common(i + 1, j) >= common(i, j + 1)))) {
      edits.push_back({'-', old[head + i++]});
    } else {
      edits.push_back({'+', young[head + j++]});
    }
  }
  for (size_t i = head + rows; i < old.size(); ++i) edits.push_back({' ', old[i]});
  return edits;
}

}  // namespace

std::string diff_lines(std::string_view before, std::string_view after) {
  if (before == after) return {};
  if (before.find('\0') != std::string::npos || after.find('\0') != std::string::npos) {
    return "(binary content)\n";
  }
  const std::vector<Edit> edits = edits_between(lines_of(before), lines_of(after));
  std::string shown;
  size_t shown_lines = 0;
  size_t old_line = 1;
  bool is_in_run = false;
  for (size_t i = 0; i < edits.size(); old_line += edits[i++].mark != '+' ? 1 : 0) {
    bool is_near = false;
    const size_t end = std::min(edits.size(), i + context_lines + 1);
    for (size_t j = i - std::min(i, context_lines); j < end; ++j) is_near |= edits[j].mark != ' ';
    if (is_near && ++shown_lines > max_shown_lines) return shown + "(and more)\n";
    if (is_near && !is_in_run) shown += format_text("@@ line {}\n", old_line);
    is_in_run = is_near;
    const std::string_view text = edits[i].text.substr(0, edits[i].text.find('\n'));
    if (is_near) shown += format_text("{}{}\n", edits[i].mark, text.substr(0, max_shown_line));
  }
  return shown;
}

}  // namespace clusterctl

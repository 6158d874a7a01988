#include "agent/evidence/last_words.hpp"

#include <algorithm>

namespace clusterctl {
namespace {

constexpr size_t most_traceback_lines = 40;

bool holds(std::string_view line, std::string_view pattern) {
  while (true) {
    const std::string_view part = pattern.substr(0, pattern.find(pattern_gap));
    const size_t at = line.find(part);
    if (at == std::string_view::npos) return false;
    if (part.size() == pattern.size()) return true;
    line.remove_prefix(at + part.size());
    pattern.remove_prefix(part.size() + pattern_gap.size());
  }
}

// PyTorch puts "[rank3]: " before each line of a traceback.
std::string without_rank_tag(const std::string& line) {
  const size_t end = line.find("]:");
  if (!line.starts_with("[rank") || end == std::string::npos) return line;
  return line.substr(std::min(line.size(), end + 3));
}

std::optional<size_t> last_with(const Strings& lines, std::string_view start) {
  for (size_t i = lines.size(); i-- > 0;) {
    if (trim(lines[i]).starts_with(start)) return i;
  }
  return std::nullopt;
}

std::optional<std::string> last_after(const Strings& lines, std::string_view mark) {
  const auto at = last_with(lines, mark);
  if (!at) return std::nullopt;
  return std::string(trim(trim(lines[*at]).substr(mark.size())));
}

// Its frames are indented, and the exception follows them. The innermost frames come last.
void read_exception(const Strings& lines, size_t start, LastWords& words) {
  size_t end = start + 1;
  while (end < lines.size() && (lines[end].empty() || lines[end].starts_with(' '))) ++end;
  if (end == lines.size()) return;
  words.text = lines[end];
  words.is_error = true;
  words.traceback = {lines[start]};
  if (end - start > most_traceback_lines) {
    start = end - most_traceback_lines;
    words.traceback.emplace_back("  ...");
  }
  for (size_t i = start + 1; i <= end; ++i) words.traceback.push_back(lines[i]);
}

// What Python's fault handler prints at a crash. The innermost frames come first.
void read_crash(const Strings& lines, size_t start, LastWords& words) {
  words.text = lines[start];
  words.is_error = true;
  words.traceback = {lines[start]};
  const size_t thread = last_with(lines, "Current thread").value_or(start);
  for (size_t i = std::max(start + 1, thread); i < lines.size(); ++i) {
    const bool thread_ends = lines[i].empty() && words.traceback.size() > 1;
    if (thread_ends || words.traceback.size() == most_traceback_lines) break;
    if (!lines[i].empty()) words.traceback.push_back(lines[i]);
  }
}

LastWords read_by_form(const Strings& lines) {
  LastWords words;
  for (const auto& line : lines) {
    // Open MPI frames its messages with dashes.
    if (line.find_first_not_of("- \t") != std::string::npos) words.text = trim(line);
  }
  if (const auto crash = last_with(lines, "Fatal Python error:")) read_crash(lines, *crash, words);
  for (const char* mark : {"what():", "error:"}) {
    if (const auto said = last_after(lines, mark)) {
      words.text = *said;
      words.is_error = true;
    }
  }
  if (const auto start = last_with(lines, "Traceback (most recent call last)")) {
    read_exception(lines, *start, words);
  }
  words.fix = last_after(lines, "fix:").value_or("");
  return words;
}

// A cause is often followed by messages that sound like a victim's, so it wins wherever it stands.
void apply_signatures(const Strings& lines, const Signatures& signatures, LastWords& words) {
  for (const Signature& signature : signatures) {
    if (signature.in_kernel_log || (words.fault && signature.fault == Fault::peer)) continue;
    const auto line = std::find_if(lines.rbegin(), lines.rend(),
                                   [&](const auto& one) { return matches(signature, one); });
    if (line == lines.rend()) continue;
    if (!matches(signature, words.text)) words.text = trim(*line);
    words.is_error = true;
    words.signature = signature.name;
    words.fault = signature.fault;
    words.fix = last_after(lines, "fix:").value_or(signature.fix);
    if (signature.fault != Fault::peer) return;
  }
}

}  // namespace

bool matches(const Signature& signature, std::string_view line) {
  return std::ranges::any_of(signature.patterns,
                             [&](const std::string& pattern) { return holds(line, pattern); });
}

LastWords find_last_words(const Strings& lines, const Signatures& signatures) {
  Strings plain;
  for (const auto& line : lines) plain.push_back(without_rank_tag(line));
  LastWords words = read_by_form(plain);
  // A traceback quotes source lines, which may hold any text.
  std::erase_if(plain, [&](const std::string& line) {
    return line.starts_with(' ') && contains(words.traceback, line);
  });
  apply_signatures(plain, signatures, words);
  return words;
}

}  // namespace clusterctl

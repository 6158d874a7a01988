#include "agent/job/diagnostics/error_tail.hpp"

#include <algorithm>
#include <functional>
#include <ranges>

#include "agent/job/diagnostics/exception_text.hpp"

namespace clusterctl {
namespace {

constexpr size_t max_traceback_lines = 40;
// A program that still prints after so long has gone on.
constexpr int64_t exit_time_us = 2'000'000;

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

// What Python's fault handler prints at a crash. The innermost frames come first.
void read_crash(const Strings& lines, size_t start, ErrorTail& words) {
  words.text = lines[start];
  words.is_error = true;
  words.traceback = {lines[start]};
  const size_t thread = last_with(lines, "Current thread").value_or(start);
  for (size_t i = std::max(start + 1, thread); i < lines.size(); ++i) {
    const bool thread_ends = lines[i].empty() && words.traceback.size() > 1;
    if (thread_ends || words.traceback.size() == max_traceback_lines) break;
    if (!lines[i].empty()) words.traceback.push_back(lines[i]);
  }
}

// Of a program that ended without an exception.
ErrorTail read_by_form(const Strings& lines) {
  ErrorTail words;
  for (const auto& line : lines) {
    // Open MPI frames its messages with dashes.
    if (line.find_first_not_of("- \t") == std::string::npos) continue;
    if (words.text.empty() || !is_routine_line(line)) words.text = trim(line);
  }
  // As argparse prints it, after the program's name.
  words.is_error = contains(words.text, ": error: ");
  if (const auto crash = last_with(lines, "Fatal Python error:")) read_crash(lines, *crash, words);
  for (const char* mark : {"what():", "error:"}) {
    const auto at = last_with(lines, mark);
    if (!at) continue;
    Strings said = {last_after(lines, mark).value_or("")};
    for (size_t i = *at + 1;
         said[0].ends_with(':') && i < lines.size() && lines[i].starts_with(' '); ++i)
      said.push_back(lines[i]);
    words.text = join_message(said);
    words.is_error = true;
  }
  return words;
}

// A cause is often followed by messages that sound like a victim's, so it wins wherever it stands.
// Returns the line that matched.
std::string apply_signatures(const Strings& lines, const Signatures& signatures, ErrorTail& words) {
  std::string matched;
  for (const Signature& signature : signatures) {
    if (words.fault && words.fault != Fault::peer) break;
    if (signature.in_kernel_log || (words.fault && signature.fault == Fault::peer)) continue;
    const auto line = std::find_if(lines.rbegin(), lines.rend(),
                                   [&](const auto& one) { return matches(signature, one); });
    if (line == lines.rend()) continue;
    matched = matches(signature, words.text) ? "" : trim(*line);
    words.is_error = true;
    words.signature = signature.name;
    words.fault = signature.fault;
    words.fix = signature.fix;
  }
  return matched;
}

class ErrorFinder {
public:
  ErrorFinder(const OutputLines& lines, const Signatures& signatures)
      : lines_(lines), signatures_(signatures), tracebacks_(find_tracebacks(lines)) {
    for (const OutputLine& line : lines) plain_.push_back(without_tags(line.text));
    is_in_traceback_.resize(lines.size());
    for (const Traceback& traceback : tracebacks_) {
      for (const size_t line : traceback.lines) is_in_traceback_[line] = true;
    }
  }

  // In the lines before `end`.
  ErrorTail find(size_t end) const {
    std::vector<const Traceback*> fatal;
    for (const Traceback& traceback : tracebacks_ | std::views::reverse) {
      if (traceback.lines.front() < end && !was_survived(traceback, end))
        fatal.push_back(&traceback);
    }
    const auto is_main = [](const Traceback* one) { return !one->is_of_side_task; };
    if (std::ranges::any_of(fatal, is_main)) std::erase_if(fatal, std::not_fn(is_main));
    if (fatal.empty()) return without_exception(end);
    if (const auto worker = find_failed_worker(fatal.front()->chain.back()))
      return behind_launcher(*fatal.front(), *worker);

    // Of several workers, the last to print is often a victim of the first.
    ErrorTail last = of_exception(*fatal.front(), end);
    for (const Traceback* other : fatal) {
      if (last.fault != Fault::peer || other->rank == fatal.front()->rank) continue;
      if (ErrorTail words = of_exception(*other, end); words.fault != Fault::peer) return words;
    }
    return last;
  }

  const Strings& plain() const { return plain_; }

private:
  // A traceback quotes source lines, which may hold any text.
  Strings outside_tracebacks(size_t end) const {
    Strings lines;
    for (size_t i = 0; i < end; ++i) {
      if (!is_in_traceback_[i]) lines.push_back(plain_[i]);
    }
    return lines;
  }

  bool is_own_output(size_t line) const {
    const std::string& text = plain_[line];
    return !trim(text).empty() && !text.starts_with(' ') && !is_routine_line(text) &&
           !text.starts_with("Exception ");
  }

  // Whether the program only logged it. One that reached the top may be followed by anything.
  bool was_survived(const Traceback& traceback, size_t end) const {
    const size_t raised =
        traceback.lines.at(traceback.lines.size() - traceback.chain.back().message.size());
    for (size_t line = raised + 1; line < end; ++line) {
      const int64_t later_us = lines_[line].began_us - lines_[raised].ended_us;
      if (!is_own_output(line) || later_us <= 0) continue;
      if (traceback.is_in_a_warning && !is_in_traceback_[line]) return true;
      if (is_in_traceback_[line] || traceback.reached_the_top) continue;
      if (traceback.is_of_side_task || later_us > exit_time_us) return true;
    }
    // What a destructor raises at exit does not say why the program exited.
    return traceback.is_of_side_task && traceback.lines.front() > 0 &&
           plain_[traceback.lines.front() - 1].starts_with("Exception ignored");
  }

  ErrorTail without_exception(size_t end) const {
    Strings lines = outside_tracebacks(end);
    std::erase_if(lines,
                  [](const std::string& line) { return line.starts_with("Exception ignored"); });
    ErrorTail words = read_by_form(lines);
    if (const auto hint = last_with(plain_, "Set the environment variable HYDRA");
        hint && *hint < end) {
      words.text = join_message(last_write_before(*hint));
      words.is_error = true;
    }
    if (std::string line = apply_signatures(lines, signatures_, words); !line.empty())
      words.text = std::move(line);
    return words;
  }

  Strings last_write_before(size_t end) const {
    size_t first = end;
    const auto belongs = [&] {
      return trim(plain_[first]).empty() || first == end ||
             lines_[first].was_written_with(lines_[first - 1]);
    };
    while (first > 0 && belongs() && !is_routine_line(plain_[first - 1])) --first;
    return {plain_.begin() + static_cast<ptrdiff_t>(first),
            plain_.begin() + static_cast<ptrdiff_t>(end)};
  }

  ErrorTail of_exception(const Traceback& traceback, size_t end) const {
    ErrorTail words{.text = describe_exception(traceback), .is_error = true};
    const size_t skipped =
        traceback.lines.size() - std::min(traceback.lines.size(), max_traceback_lines);
    for (size_t i = 0; i < traceback.lines.size(); ++i) {
      if (i == 0 || i > skipped) words.traceback.push_back(plain_[traceback.lines[i]]);
      if (i == 0 && skipped > 0) words.traceback.emplace_back("  ...");
    }

    bool is_cause = true;
    for (const PythonException& exception : traceback.chain | std::views::reverse) {
      // What a handler was dealing with may have nothing to do with its own failure. But a rank
      // that fails as it cleans up after a lost peer is still a victim.
      ErrorTail explained = words;
      apply_signatures(exception.message, signatures_, explained);
      if (is_cause || words.fault == Fault::peer || explained.fault == Fault::peer)
        words = explained;
      is_cause &= exception.is_from_previous;
    }
    // NCCL and Gloo print what went wrong, and then raise an error that does not say.
    if (words.fault == Fault::peer || (!words.fault && contains(words.text, "NCCL"))) {
      const std::string line = apply_signatures(outside_tracebacks(end), signatures_, words);
      if (!line.empty()) words.text = format_text("{}; then {}", line, words.text);
    }
    return words;
  }

  ErrorTail behind_launcher(const Traceback& launcher, const FailedWorker& worker) const {
    ErrorTail words = find(launcher.lines.front());
    // The only tracebacks may be those of its victims.
    const auto is_its_own = [&](const Traceback& one) {
      return &one != &launcher && (!one.rank || one.rank == worker.rank);
    };
    if (words.fault == Fault::peer && worker.rank && std::ranges::none_of(tracebacks_, is_its_own))
      words = without_exception(launcher.lines.front());
    // When several have ended at one look, torchrun cannot tell which was first.
    if (words.fault == Fault::peer && !worker.other_kill.empty()) return {worker.other_kill, true};
    // No program announces this one.
    if (worker.signal == "SIGKILL") words = {};
    if (words.is_error && worker.signal.empty()) return words;
    if (!words.is_error && !worker.is_certain)
      return of_exception(launcher, launcher.lines.front());
    const bool tells = words.is_error || (worker.signal.empty() && !words.text.empty());
    words.text = worker.text + (tells ? ": " + words.text : "");
    words.is_error = true;
    return words;
  }

  const OutputLines& lines_;
  const Signatures& signatures_;
  std::vector<Traceback> tracebacks_;
  Strings plain_;
  std::vector<bool> is_in_traceback_;
};

}  // namespace

bool matches(const Signature& signature, std::string_view line) {
  return std::ranges::any_of(signature.patterns,
                             [&](const std::string& pattern) { return holds(line, pattern); });
}

ErrorTail find_error_tail(const OutputLines& lines, const Signatures& signatures) {
  const ErrorFinder finder(lines, signatures);
  ErrorTail words = finder.find(lines.size());
  words.fix = last_after(finder.plain(), "fix:").value_or(words.fix);
  // As Lightning does where it has started the other ranks.
  words.ends_itself = std::ranges::any_of(finder.plain(), [](const std::string& line) {
    return contains(line, "Forcefully terminating all other processes");
  });
  return words;
}

}  // namespace clusterctl

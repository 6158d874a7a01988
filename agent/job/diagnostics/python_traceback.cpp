#include "agent/job/diagnostics/python_traceback.hpp"

#include <algorithm>
#include <cctype>

namespace clusterctl {
namespace {

constexpr std::string_view header_words = "Traceback (most recent call last)";
constexpr std::string_view cause_words = "The above exception was the direct cause";
constexpr std::string_view context_words = "During handling of the above exception";
constexpr size_t max_message_lines = 200;

bool starts_with_any(std::string_view line, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](auto start) { return line.starts_with(start); });
}

bool contains_any(std::string_view line, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](auto part) { return contains(line, part); });
}

// Removes "[NAME3]:" and returns the number.
std::optional<int> take_tag(std::string_view& line, std::string_view start) {
  const size_t end = line.find("]:");
  if (!line.starts_with(start) || end == std::string_view::npos) return std::nullopt;
  const auto number = parse_integer(line.substr(start.size(), end - start.size()));
  if (!number) return std::nullopt;
  line.remove_prefix(end + 2);
  return static_cast<int>(*number);
}

std::optional<int> take_tags(std::string_view& line) {
  // It may begin in the middle of another's line.
  if (const size_t tag = line.rfind("[rank");
      tag != std::string_view::npos && line.ends_with("call last):"))
    line.remove_prefix(tag);
  const auto local_rank = take_tag(line, "[default");
  const auto rank = take_tag(line, "[rank");
  if (rank && line.starts_with(' ')) line.remove_prefix(1);
  return rank ? rank : local_rank;
}

// Rich draws a box around the frames, and Loguru marks one of them.
bool is_frame_line(std::string_view line) {
  return line.empty() || starts_with_any(line, {" ", "\t", "│", "╰", "╭", "> File"});
}

// "pkg.Error: text", or a type alone.
bool names_an_exception(std::string_view line) {
  const std::string_view type = line.substr(0, line.find(':'));
  const auto is_of_name = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter >= 0x80 ||
           contains("._<>", std::string(1, static_cast<char>(letter)));
  };
  return !type.empty() && std::isdigit(static_cast<unsigned char>(type[0])) == 0 &&
         std::ranges::all_of(type, is_of_name) && !is_routine_line(line);
}

// A progress bar may have left the cursor in the middle of a line.
bool is_header(std::string_view line) {
  return contains(line, header_words) && !line.starts_with(' ');
}

// The lines of one process, as far as tags tell them apart.
class Parser {
public:
  Parser(const OutputLines& all, std::optional<int> rank) : all_(all), rank_(rank) {}

  void add(size_t index, std::string_view text) { lines_.push_back({index, text}); }

  std::vector<Traceback> parse() {
    while (next_ < lines_.size()) {
      const std::string_view line = text();
      if (trim(line).starts_with("+ Exception Group Traceback")) {
        read_group(begin());
      } else if (is_header(line)) {
        read_plain(begin());
      } else if (starts_with_any(line, {"SyntaxError: ", "IndentationError: ", "TabError: "})) {
        read_syntax_error();
      } else {
        ++next_;
      }
    }
    std::erase_if(found_, [](const Traceback& one) { return one.chain.empty(); });
    return std::move(found_);
  }

private:
  struct Line {
    size_t index;
    std::string_view text;
  };

  std::string_view text() const { return lines_[next_].text; }
  const OutputLine& output(size_t line) const { return all_[lines_[line].index]; }
  bool was_read_with_previous() const {
    return output(next_).began_us == output(next_ - 1).ended_us;
  }
  void take(Traceback& traceback) { traceback.lines.push_back(lines_[next_++].index); }

  std::string_view previous_text() const {
    for (size_t i = next_; i-- > 0;) {
      if (!trim(lines_[i].text).empty()) return lines_[i].text;
    }
    return {};
  }

  // The traceback that the header at hand begins, or continues.
  Traceback& begin() {
    const std::string_view before = previous_text();
    is_from_previous_ = before.starts_with(cause_words);
    const bool has_earlier = !found_.empty() && !found_.back().chain.empty();
    is_reraised_ =
        has_earlier && (text().starts_with("Original ") || before.starts_with("-- Process "));
    if (is_reraised_) {
      // The outer exception only carries the text of the worker's.
      Traceback& outer = found_.back();
      const std::string_view said = trim(before);
      const size_t place = said.find(" in ");
      outer.worker = said.starts_with("-- ") ? lower(said.substr(3, said.find(" terminated") - 3))
                     : place == std::string_view::npos ? "a worker"
                                                       : said.substr(place + 4);
      if (outer.worker.ends_with('.')) outer.worker.pop_back();
      outer.chain.clear();
      return outer;
    }
    if (has_earlier && (is_from_previous_ || before.starts_with(context_words))) {
      is_reraised_ = !found_.back().worker.empty();
      return found_.back();
    }
    return found_.emplace_back(Traceback{
        .rank = rank_,
        .is_of_side_task =
            starts_with_any(before, {"Exception ignored", "Exception in thread", "Error in atexit",
                                     "Task exception was never", "--- Logging error"}) ||
            (before.starts_with("Process ") && before.ends_with(':')),
        .is_in_a_warning =
            contains_any(before, {"WARNING", "INFO", "DEBUG"}) && was_read_with_previous()});
  }

  void note_frame(Traceback& traceback, std::string_view frame, bool& is_outermost) const {
    if (!contains(frame, " in ") || !std::exchange(is_outermost, false) || is_reraised_) return;
    traceback.reached_the_top = contains_any(frame, {" in <module>", " in _run_module_as_main"});
  }

  void read_plain(Traceback& traceback) {
    take(traceback);
    bool is_outermost = true;
    // Workers that fail together write into each other's tracebacks.
    while (next_ < lines_.size() && (is_frame_line(text()) || !names_an_exception(text()))) {
      if (!is_frame_line(text()) && !is_header(text())) {
        ++next_;
        continue;
      }
      note_frame(traceback, text(), is_outermost);
      take(traceback);
    }
    if (next_ < lines_.size()) read_message(traceback);
  }

  // Python prints no header when it cannot even compile the program.
  void read_syntax_error() {
    Traceback& traceback = found_.emplace_back(Traceback{.rank = rank_, .reached_the_top = true});
    size_t first = next_;
    while (first > 0 && next_ - first < 3 && lines_[first - 1].text.starts_with(' ')) --first;
    for (; first < next_; ++first) traceback.lines.push_back(lines_[first].index);
    is_from_previous_ = false;
    read_message(traceback);
  }

  void read_message(Traceback& traceback) {
    Strings& message = traceback.chain.emplace_back(Strings(), is_from_previous_).message;
    do {
      message.emplace_back(text());
      take(traceback);
    } while (next_ < lines_.size() && message.size() < max_message_lines &&
             (traceback.is_in_a_warning ? was_read_with_previous()
                                        : output(next_).was_written_with(output(next_ - 1))) &&
             !ends_message(text(), message.front()));
  }

  static bool ends_message(std::string_view line, std::string_view first) {
    return is_header(line) || is_routine_line(line) || line == first ||
           starts_with_any(line, {cause_words, context_words, R"(""")", "Exception ignored",
                                  "Exception in thread", "Error in atexit", "  File \"", "fix:",
                                  "  + Exception Group", "terminate called", "Fatal Python error"});
  }

  // Each of its lines has a margin. Its message lists the exceptions that it holds.
  void read_group(Traceback& traceback) {
    Strings message;
    bool is_outermost = true;
    for (; next_ < lines_.size() && starts_with_any(trim(text()), {"+", "|"}); take(traceback)) {
      const std::string_view inner = trim(text()).substr(std::min<size_t>(2, trim(text()).size()));
      if (is_frame_line(inner)) {
        note_frame(traceback, inner, is_outermost);
      } else if (trim(text()).starts_with('|') && names_an_exception(inner) &&
                 !contains(message, inner)) {
        message.emplace_back(inner);
      }
    }
    if (!message.empty()) traceback.chain.push_back({std::move(message), is_from_previous_});
  }

  const OutputLines& all_;
  std::optional<int> rank_;
  std::vector<Line> lines_;
  size_t next_ = 0;
  bool is_from_previous_ = false;  // Of the exception that is being read.
  bool is_reraised_ = false;
  std::vector<Traceback> found_;
};

}  // namespace

std::string without_tags(std::string_view line) {
  take_tags(line);
  return std::string(line);
}

bool is_routine_line(std::string_view line) {
  // glog's form, which PyTorch uses: "W1230 08:00:00.1 ...", with or without a bracket.
  const std::string_view stamp = line.substr(line.starts_with('[') ? 1 : 0);
  const bool is_glog = stamp.size() > 5 && starts_with_any(stamp, {"I", "W", "E"}) &&
                       parse_integer(trim(stamp.substr(1, 4)));
  return is_glog ||
         starts_with_any(line,
                         {"wandb:", "Set the environment variable HYDRA", "  warnings.warn("}) ||
         contains_any(line, {"Warning: ", "%|", "━", "[INFO]", "INFO:", "[launch.py:"});
}

std::vector<Traceback> find_tracebacks(const OutputLines& lines) {
  std::map<std::optional<int>, Parser> by_rank;
  for (size_t i = 0; i < lines.size(); ++i) {
    std::string_view text = lines[i].text;
    const auto rank = take_tags(text);
    by_rank.try_emplace(rank, lines, rank).first->second.add(i, text);
  }
  std::vector<Traceback> all;
  for (auto& [rank, parser] : by_rank) std::ranges::move(parser.parse(), std::back_inserter(all));
  std::ranges::sort(all, {}, [](const Traceback& one) { return one.lines.back(); });
  return all;
}

}  // namespace clusterctl

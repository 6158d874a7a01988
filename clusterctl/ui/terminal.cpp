#include "clusterctl/ui/terminal.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "common/os/fd.hpp"
#include "common/os/self.hpp"
#include "common/text/printable.hpp"

namespace clusterctl {
namespace {

// A longer cell pushes the rest of its own row aside, instead of widening every row.
constexpr size_t widest_column = 48;

bool has_passing_line = false;

size_t width_of(std::string_view text) {
  return std::ranges::count_if(printable(text),
                               [](unsigned char c) { return (c & 0xC0U) != 0x80; });
}

}  // namespace

Console::Console(int fd)
    : fd_(fd),
      colours_(::isatty(fd) == 1 && variable("NO_COLOR").empty() && variable("TERM") != "dumb") {}

const Console& Console::results() {
  static const Console console(STDOUT_FILENO);
  return console;
}

const Console& Console::messages() {
  static const Console console(STDERR_FILENO);
  return console;
}

std::string Console::paint(Colour colour, std::string_view text) const {
  constexpr std::array codes = {0, 32, 33, 31, 2, 1};  // In the order of Colour.
  if (!colours_ || colour == Colour::none) return printable(text);
  return format_text("\x1b[{}m{}\x1b[0m", codes.at(static_cast<size_t>(colour)), printable(text));
}

void Console::write(std::string_view text) const {
  if (std::exchange(has_passing_line, false)) write_all(STDERR_FILENO, "\r\x1b[K");
  if (write_all(fd_, text) || fd_ == STDERR_FILENO) return;
  if (errno == EPIPE) throw OutputClosed();
  throw_errno("cannot write the output");
}

size_t Console::columns() const {
  winsize size{};
  return ::ioctl(fd_, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

void Console::line(std::string_view text, Colour colour) const {
  write(paint(colour, text) + "\n");
}

void show_error(const Error& error) {
  const Console& console = Console::messages();
  std::string label = console.paint(Colour::red, "error: ");
  for (const auto& line : split(error.what(), '\n')) {
    console.write(label + printable(line) + "\n");
    label = "       ";
  }
  if (!error.fix().empty()) console.line("  fix: " + error.fix());
}

void show_notice(const std::string& text) {
  Console::messages().line(text, Colour::yellow);
}

void show_passing_line(const std::string& text) {
  const Console& console = Console::messages();
  if (!console.is_fancy()) return;
  const size_t columns = console.columns() > 0 ? console.columns() : 80;
  console.write(printable(text).substr(0, columns - 1));
  has_passing_line = !text.empty();
}

std::string ask_secret(const std::string& prompt) {
  if (!Fd(::open("/dev/tty", O_RDWR | O_CLOEXEC))) {
    throw InputError("there is no terminal to ask for a password on", "use --sudo-password-file");
  }
  const char* typed = ::getpass(prompt.c_str());
  return typed != nullptr ? typed : "";
}

void show_progress(const std::string& text) {
  Console::messages().line(text);
}

bool confirm(const std::string& question) {
  constexpr int wait_limit_ms = 300'000;
  if (::isatty(STDIN_FILENO) == 0 || ::isatty(STDERR_FILENO) == 0) return false;
  Console::messages().write(printable(question) + " [y/N] ");
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  char line[256];
  const ssize_t got =
      ::poll(&input, 1, wait_limit_ms) == 1 ? ::read(STDIN_FILENO, line, sizeof line) : 0;
  const std::string answer = lower(trim(std::string_view(line, std::max<ssize_t>(0, got))));
  return answer == "y" || answer == "yes";
}

std::vector<bool> used_columns(const std::vector<Row>& rows, bool has_header) {
  std::vector<bool> used;
  for (const Row& row : rows) {
    used.resize(std::max(used.size(), row.size()));
    if (has_header && &row == rows.data()) continue;
    for (size_t i = 0; i < row.size(); ++i) used[i] = used[i] || !row[i].text.empty();
  }
  return used;
}

std::vector<Row> align_columns(const std::vector<Row>& rows, bool has_header) {
  const std::vector<bool> used = used_columns(rows, has_header);
  std::vector<size_t> widths(used.size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      const size_t width = width_of(row[i].text);
      if (width <= widest_column) widths[i] = std::max(widths[i], width);
    }
  }
  std::vector<Row> lines;
  for (const Row& row : rows) {
    Row& line = lines.emplace_back();
    size_t padding = 0;
    for (size_t i = 0; i < row.size(); ++i) {
      if (!used[i]) continue;
      if (!row[i].text.empty()) {
        line.push_back({std::string(std::exchange(padding, 0), ' ')});
        line.push_back(
            {row[i].text, has_header && &row == rows.data() ? Colour::bold : row[i].colour});
      }
      padding += widths[i] - std::min(widths[i], width_of(row[i].text)) + 2;
    }
  }
  return lines;
}

size_t table_width(const std::vector<Row>& rows) {
  size_t widest = 0;
  for (const Row& line : align_columns(rows, true)) {
    size_t width = 0;
    for (const Cell& cell : line) width += width_of(cell.text);
    widest = std::max(widest, width);
  }
  return widest;
}

void show_table(const Console& console, const std::vector<Row>& rows, bool has_header,
                std::string_view indent) {
  std::string text;
  for (const Row& line : align_columns(rows, has_header)) {
    text += indent;
    for (const Cell& cell : line) text += console.paint(cell.colour, cell.text);
    text += '\n';
  }
  console.write(text);
}

void show_wrapped(const Console& console, const Row& cells, size_t indent) {
  const size_t columns = console.columns() > 2 * indent ? console.columns() : SIZE_MAX;
  std::string text;
  size_t column = 0;
  for (const Cell& cell : cells) {
    for (std::string_view rest = cell.text; !rest.empty();) {
      std::string_view word = rest.substr(0, rest.find(' ', rest.find_first_not_of(' ')));
      rest.remove_prefix(word.size());
      if (column > indent && column + width_of(word) > columns) {
        text += "\n" + std::string(column = indent, ' ');
        word = trim(word);
      }
      text += console.paint(cell.colour, word);
      column += width_of(word);
    }
  }
  console.write(text + "\n");
}

}  // namespace clusterctl

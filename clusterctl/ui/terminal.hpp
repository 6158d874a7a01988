// Everything that reaches the user's screen goes through this machine, and through `printable`.
#pragma once

#include <functional>

#include "common/text/error.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

enum class Colour { none, green, yellow, red, dim, bold };

class Console {
public:
  static const Console& results();   // Standard output.
  static const Console& messages();  // Standard error.

  // Plain unless this is a terminal and NO_COLOR is unset. Makes any text safe to show.
  std::string paint(Colour colour, std::string_view text) const;
  // For text that `paint` has made safe. Throws OutputClosed.
  void write(std::string_view text) const;
  void line(std::string_view text, Colour colour = Colour::none) const;
  bool is_fancy() const { return colours_; }
  // 0 unless this is a terminal.
  size_t columns() const;

private:
  explicit Console(int fd);

  int fd_;
  bool colours_;
};

// Whoever reads our output, such as `head`, has had enough.
struct OutputClosed : std::exception {};

// Such as `show_progress`, for code that prints nothing itself.
using Teller = std::function<void(const std::string&)>;

void show_error(const Error& error);
void show_notice(const std::string& text);
void show_progress(const std::string& text);
// A line that replaces itself, and makes way for all else. Only where there would be colour.
void show_passing_line(const std::string& text);

// Asks on the terminal, without echo. Throws InputError when there is none.
std::string ask_secret(const std::string& prompt);

// Asks on the terminal. Without one, the answer is no.
bool confirm(const std::string& question);

struct Cell {
  std::string text;
  Colour colour = Colour::none;
};
using Row = std::vector<Cell>;

// For each column, whether any row but the header has text in it.
std::vector<bool> used_columns(const std::vector<Row>& rows, bool has_header);
// The same cells with others of spaces between them, and without the unused columns.
std::vector<Row> align_columns(const std::vector<Row>& rows, bool has_header);

// Aligned columns. Those that are empty below the first row are left out if `has_header`.
void show_table(const Console& console, const std::vector<Row>& rows, bool has_header,
                std::string_view indent = "");
size_t table_width(const std::vector<Row>& rows);

// One line; on a terminal, as many as it takes, broken between words and indented.
void show_wrapped(const Console& console, const Row& cells, size_t indent);

}  // namespace clusterctl

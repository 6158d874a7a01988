#include "clusterctl/ui/html.hpp"

#include <array>

#include "common/text/printable.hpp"

namespace clusterctl {
namespace {

constexpr std::string_view style = R"css(
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2330; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem; margin-bottom: .2rem }
h2 { font-size: 1.15rem; margin: 2rem 0 .5rem }
p { color: #525c6b; margin: .3rem 0 .7rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: .25rem 1.2rem .25rem 0; border-bottom: 1px solid #e1e5eb }
th { font-size: .75rem; color: #525c6b }
td:first-child { white-space: nowrap }
pre { font-size: .8rem; overflow-x: auto }
svg { max-width: 100%; height: auto; font-size: 11px }
.green { color: #1a7a3c } .yellow { color: #946200 } .red { color: #b81f2d; font-weight: 600 }
.dim { color: #6e7785 } .bold { font-weight: 600 }
)css";

}  // namespace

std::string html_text(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    escaped += contains("<>&\"'", {&letter, 1}) ? format_text("&#{};", static_cast<int>(letter))
                                                : std::string(1, letter);
  }
  return escaped;
}

std::string html_table(const std::vector<Row>& rows, bool has_header) {
  constexpr std::array classes = {"plain", "green", "yellow",
                                  "red",   "dim",   "bold"};  // In the order of Colour.
  const std::vector<bool> used = used_columns(rows, has_header);
  std::string html = "<table>\n";
  for (const Row& row : rows) {
    html += "<tr>";
    for (size_t i = 0; i < used.size(); ++i) {
      const Cell cell = i < row.size() ? row[i] : Cell();
      if (!used[i]) continue;
      html +=
          format_text("<{0} class={1}>{2}</{0}>", has_header && &row == rows.data() ? "th" : "td",
                      classes.at(static_cast<size_t>(cell.colour)), html_text(cell.text));
    }
    html += "</tr>\n";
  }
  return html + "</table>\n";
}

std::string html_page(const std::string& title, const std::string& body) {
  return format_text(
      "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n<meta name=viewport "
      "content=\"width=device-width\">\n"
      "<title>{0}</title>\n<style>{1}</style>\n<h1>{0}</h1>\n{2}</html>\n",
      html_text(title), style, body);
}

}  // namespace clusterctl

// Parts of a page that needs no other file. All text that is given to them stays text.
#pragma once

#include "clusterctl/ui/terminal.hpp"

namespace clusterctl {

std::string html_text(std::string_view text);
// Columns that are empty below the header are left out.
std::string html_table(const std::vector<Row>& rows, bool has_header = true);
// `body` is HTML.
std::string html_page(const std::string& title, const std::string& body);

}  // namespace clusterctl

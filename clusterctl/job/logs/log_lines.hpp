#pragma once

#include "clusterctl/job/logs/tail.hpp"
#include "clusterctl/ui/terminal.hpp"

namespace clusterctl {

enum class LineStyle { plain, with_time, json };

// Prints each line after its host and rank, such as "node[01-04] ranks 0-31 | text".
TailOutput print_lines_to(const Console& console, const TailRequest& request, LineStyle style);

}  // namespace clusterctl

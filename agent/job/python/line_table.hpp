#pragma once

#include <cstdint>
#include <string_view>

namespace clusterctl {

// The line of the instruction `offset` bytes into a code object of Python 3.`minor`, counted from
// the object's first line. CPython describes the formats in Objects/lnotab_notes.txt and
// InternalDocs/code_objects.md.
int line_of_instruction(std::string_view table, int minor, int64_t offset);

}  // namespace clusterctl

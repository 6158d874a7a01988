#pragma once

#include "common/async/group.hpp"

namespace clusterctl {

// Some bytes; none at the end.
Task<std::string> read_standard_input();

// Our standard input, which every host reads whole and at its own pace. It is kept in a file
// without a name, and read no faster than the fastest host takes it.
class SharedInput {
public:
  SharedInput();

  // Some bytes from `offset` on; none at the end.
  Task<std::string> read(int64_t offset);

private:
  Task<> read_more();

  Fd kept_;
  int64_t size_ = 0;
  bool has_ended_ = false;
  TaskGroup reader_;
};

}  // namespace clusterctl

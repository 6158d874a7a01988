#pragma once

#include "common/generations/file_stream.hpp"

namespace clusterctl {

// Whether it is one of common/model/generation_requests.hpp.
bool is_about_stored_files(std::string_view kind);

// Answers such a request, which `text` followed. What must go on afterwards joins `background`.
Task<WithText<Frame>> answer_about_stored_files(Frame request, std::string text, RpcStream& asker,
                                                TaskGroup& background);

}  // namespace clusterctl

// Inja trusts its templates, and crashes on some slips. These refuse them first.
#pragma once

#include <inja/inja.hpp>

namespace clusterctl {

// Both throw inja::InjaError, the second when the template is rendered.
void check_tokens(const inja::LexerConfig& marks, std::string_view source);
void guard_arguments(inja::FunctionNode& call, std::string_view source);

}  // namespace clusterctl

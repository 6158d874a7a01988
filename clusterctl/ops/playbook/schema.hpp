// The types of step, and the fields that each takes.
#pragma once

#include "common/text/strings.hpp"

namespace clusterctl {

enum class FieldKind {
  text,
  one_line,
  word,   // One that no program would take for an option.
  names,  // Several such.
  list,
  public_keys,
  flag,
  mode,
  seconds,
  pattern,
  choice,
  settings,
  local_path,
};

struct FieldRule {
  std::string name;
  FieldKind kind = FieldKind::text;
  Strings choices;

  bool takes_several() const;
  // The values as an agent wants them. Throws InputError, without a place.
  Strings normalise(Strings values) const;
};

struct StepType {
  std::string name;
  std::vector<FieldRule> fields;  // `TYPE: VALUE` is short for the first, if `has_shorthand`.
  bool has_shorthand = false;
  std::vector<Strings> required;  // One of each.
  std::vector<Strings> rivals;    // At most one of each.

  const FieldRule* find(const std::string& field) const;
};

const std::vector<StepType>& step_types();
const StepType* find_step_type(const std::string& name);
// The fields that any step may have beside its type.
const StepType& guards();

}  // namespace clusterctl

#include "clusterctl/ops/playbook/schema.hpp"

#include <algorithm>

#include "clusterctl/config/yaml.hpp"
#include "common/text/pattern.hpp"
#include "common/text/public_key.hpp"

namespace clusterctl {
namespace {

using enum FieldKind;

constexpr int64_t max_seconds = 86400;

void check_word(const std::string& name, const std::string& value) {
  if (words(value).size() == 1 && !value.starts_with('-') && !value.ends_with('-')) return;
  throw InputError(format_text("{}: '{}' is not a name", name, value),
                   "give one word, which neither begins nor ends with -");
}

std::string normal_mode(const std::string& name, const std::string& value) {
  const std::string digits = value.starts_with("0o") ? value.substr(2) : value;
  const bool has_length =
      digits.size() == 3 || digits.size() == 4 || (digits.size() == 5 && digits.starts_with('0'));
  if (has_length && digits.find_first_not_of("01234567") == std::string::npos) return digits;
  throw InputError(format_text("{}: '{}' is not a mode", name, value),
                   "write it in octal, like 0644");
}

std::string normal_value(const FieldRule& rule, const std::string& value) {
  const auto refuse = [&](const std::string& why, const std::string& fix) {
    throw InputError(format_text("{}: '{}' {}", rule.name, value.substr(0, 60), why), fix);
  };
  if (rule.kind == text) return value;
  // As `line: |` leaves it.
  std::string line = value.ends_with('\n') ? value.substr(0, value.size() - 1) : value;
  if (contains(line, "\n")) refuse("has more than one line", "give one");
  if (trim(line).empty()) throw InputError(rule.name + " is empty", "give it a value");
  switch (rule.kind) {
    case word:
    case names:
      check_word(rule.name, line);
      break;
    case list:
      if (line.starts_with('-')) refuse("would be taken for an option", "give a name");
      break;
    case public_keys:
      // Not quoted, since it may be a private one.
      if (public_key_in(line).empty()) {
        throw InputError(rule.name + " is not a public key", "give the line of a .pub file");
      }
      break;
    case flag:
      return YamlNode{.place = rule.name, .key = "it", .text = line}.as_switch() ? "true" : "false";
    case mode:
      return normal_mode(rule.name, line);
    case seconds:
      if (parse_integer(line) < 0 || parse_integer(line) > max_seconds) {
        refuse("is not a number of seconds", format_text("give 0 to {}", max_seconds));
      }
      break;
    case pattern:
      compile_pattern(line, rule.name);
      break;
    case choice:
      if (!contains(rule.choices, line))
        refuse("is not known", "give " + join(rule.choices, ", or "));
      break;
    case settings:
      if (words(line.substr(0, line.find('='))).size() != 1 ||
          contains(split(line, '=')[0], "..")) {
        refuse("is not a setting", "write NAME: VALUE");
      }
      break;
    case text:
    case one_line:
    case local_path:
      break;
  }
  return line;
}

}  // namespace

bool FieldRule::takes_several() const {
  return kind == names || kind == list || kind == public_keys || kind == settings;
}

Strings FieldRule::normalise(Strings values) const {
  if (kind == names) values = words(join(values, " "));
  if (kind == public_keys) {
    values = split(join(values, "\n"), '\n');
    std::erase_if(values, [](const std::string& line) {
      return trim(line).empty() || line.starts_with('#');
    });
  }
  for (auto& value : values) value = normal_value(*this, value);
  return values;
}

const FieldRule* StepType::find(const std::string& field) const {
  const auto rule = std::ranges::find(fields, field, &FieldRule::name);
  return rule == fields.end() ? nullptr : &*rule;
}

const std::vector<StepType>& step_types() {
  static const FieldRule presence{"state", choice, {"present", "absent"}};
  static const FieldRule file_mode{"mode", mode};
  static const FieldRule owner{"owner", word};
  static const std::vector<StepType> types = {
#define CLUSTERCTL_STEP(name, function, ...) {name, __VA_ARGS__},
#define CLUSTERCTL_CONTROLLER_STEP(name, ...) {name, __VA_ARGS__},
#include "common/model/steps.def"
  };
  return types;
}

const StepType* find_step_type(const std::string& name) {
  const auto type = std::ranges::find(step_types(), name, &StepType::name);
  return type == step_types().end() ? nullptr : &*type;
}

const StepType& guards() {
  static const StepType type{"guards",
                             {{"creates", one_line}, {"unless", text}, {"only_if", text}}};
  return type;
}

}  // namespace clusterctl

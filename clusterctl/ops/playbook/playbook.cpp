#include "clusterctl/ops/playbook/playbook.hpp"

#include <algorithm>

#include "clusterctl/config/secrets.hpp"
#include "clusterctl/config/text_file.hpp"
#include "clusterctl/ops/playbook/facts.hpp"
#include "clusterctl/ops/playbook/local_files.hpp"
#include "clusterctl/ops/playbook/step_reader.hpp"
#include "common/os/files.hpp"

namespace clusterctl {
namespace {

using Kind = YamlNode::Kind;

YamlNode read_assignment(const std::string& assignment) {
  const size_t equals = assignment.find('=');
  if (equals == std::string::npos)
    throw InputError("--var takes NAME=VALUE", "add = and its value");
  const std::string value = assignment.substr(equals + 1);
  YamlNode node{.kind = Kind::text, .text = value};
  if (value.starts_with('[')) node = parse_yaml(value, "--var");
  node.key = assignment.substr(0, equals);
  node.place = "--var " + node.key;
  return node;
}

// Follows what each template reads, in the order in which a host would.
class Checker {
public:
  explicit Checker(Playbook& playbook) : playbook_(playbook) {
    playbook.known_names = fact_names();
  }

  void add_variable(const YamlNode& variable) {
    if (!is_variable_name(variable.key)) {
      variable.refuse(format_text("'{}' is not a variable's name", variable.key),
                      "use letters, digits and _");
    }
    if (contains(fact_names(), variable.key) || variable.key == "changed") {
      variable.refuse(variable.key + " is the name of a fact", "choose another");
    }
    if (!add_names(variable, variable.key)) return;
    constants_.define(variable);
    for (const auto& name : playbook_.known_names) {
      if (split(name, '.').front() == variable.key) constant_names_.insert(name);
    }
  }

  void add_step(const PlaybookStep& step) {
    for (const Template& condition : step.conditions) review(condition);
    for (const Field& field : step.fields) {
      bool is_fixed = true;
      for (const Template& value : field.values) is_fixed = review(value) && is_fixed;
      // Under a condition, a variable that is left empty may be just what switches the step off.
      const bool is_literal = std::ranges::all_of(field.values, &Template::is_constant);
      if (is_literal || (is_fixed && step.conditions.empty())) check_value(step, field);
      if (!is_literal && step.type->name == "template") playbook_.asks_about_gpus = true;
    }
    if (step.type->name == "runtime") playbook_.asks_about_gpus = true;
    if (step.id.empty()) return;
    if (contains(playbook_.known_names, "changed." + step.id)) {
      throw InputError(format_text("{}: the id {} is taken", step.place, step.id),
                       "choose another");
    }
    playbook_.known_names.push_back("changed." + step.id);
  }

private:
  // Both say whether it is the same on every host.
  bool review(const Template& text) {
    text.require_names(playbook_.known_names);
    const auto names = text.names();
    playbook_.asks_about_gpus |= std::ranges::any_of(names, is_gpu_fact);
    return std::ranges::includes(constant_names_, names);
  }

  bool add_names(const YamlNode& node, const std::string& name) {
    bool is_fixed = review(Template::of_value(node.text, node.place));
    for (size_t i = 0; i < node.children.size(); ++i) {
      const YamlNode& child = node.children[i];
      const std::string member = node.kind == Kind::map ? child.key : std::to_string(i);
      is_fixed = add_names(child, name + "." + member) && is_fixed;
    }
    playbook_.known_names.push_back(name);
    return is_fixed;
  }

  void check_value(const PlaybookStep& step, const Field& field) {
    field.render(constants_);
    if (field.rule->kind != FieldKind::local_path) return;
    const std::string path = locate_file(playbook_, field, constants_);
    if (step.type->name == "template") review(read_template(playbook_, path));
    if (step.type->name == "authorized_key") read_public_keys(path);
    if (step.type->name == "conda") parse_yaml(read_typed_file(path), path);
  }

  Playbook& playbook_;
  Values constants_;
  std::set<std::string> constant_names_;
};

void add_variables(const YamlNode& map, std::vector<YamlNode>& variables) {
  if (map.kind != Kind::map && map.kind != Kind::nothing) {
    map.refuse("variables are a map", "write each as NAME: VALUE");
  }
  for (const YamlNode& variable : map.children) {
    const auto same = std::ranges::find(variables, variable.key, &YamlNode::key);
    (same == variables.end() ? variables.emplace_back() : *same) = variable;
  }
}

void override_variables(const PlaybookRequest& request, std::vector<YamlNode>& variables) {
  // What only the files define comes first, so that the playbook's own variables can use it.
  const size_t own = variables.size();
  for (const auto& file : request.variable_files) {
    add_variables(parse_yaml(read_typed_file(file), file), variables);
  }
  std::rotate(variables.begin(), variables.begin() + static_cast<ptrdiff_t>(own), variables.end());
  for (const auto& assignment : request.assignments) {
    const YamlNode given = read_assignment(assignment);
    const auto same = std::ranges::find(variables, given.key, &YamlNode::key);
    if (same != variables.end()) *same = given;
    if (same == variables.end()) variables.insert(variables.begin(), given);
  }
}

// A slip in a --var's name would leave the playbook's own value in force.
void require_use(const PlaybookRequest& request, std::string_view text, const Playbook& playbook) {
  const auto has_template = [](const PlaybookStep& step) { return step.type->name == "template"; };
  for (const auto& assignment : request.assignments) {
    const std::string name = split(assignment, '=').front();
    if (contains(text, name) || std::ranges::any_of(playbook.steps, has_template)) continue;
    Strings names;
    for (const YamlNode& variable : playbook.variables) {
      if (variable.key != name) names.push_back(variable.key);
    }
    throw InputError(format_text("--var: {} has no variable called {}", playbook.name, name),
                     names.empty() ? "leave it out" : "it has " + join(names, ", "));
  }
}

}  // namespace

Strings Field::render(const Values& known) const {
  Strings texts;
  for (const Template& value : values) {
    for (auto& text :
         rule->takes_several() ? value.render_list(known) : Strings{value.render(known)}) {
      texts.push_back(std::move(text));
    }
  }
  try {
    return rule->normalise(std::move(texts));
  } catch (const InputError& error) {
    throw InputError(place + ": " + error.what(), error.fix());
  }
}

const Field* PlaybookStep::find(const std::string& name) const {
  const auto field =
      std::ranges::find_if(fields, [&](const Field& one) { return one.rule->name == name; });
  return field == fields.end() ? nullptr : &*field;
}

bool PlaybookStep::has_guard() const {
  return std::ranges::any_of(
      guards().fields, [this](const FieldRule& guard) { return find(guard.name) != nullptr; });
}

StepFields PlaybookStep::render(const Values& known) const {
  StepFields rendered;
  for (const Field& field : fields) rendered[field.rule->name] = field.render(known);
  return rendered;
}

Playbook parse_playbook(std::string_view text, const std::string& file,
                        const PlaybookRequest& request) {
  const YamlNode root = parse_yaml(text, file);
  Playbook playbook{.name = file, .folder = parent_folder(file)};
  const YamlNode* steps = root.kind == Kind::list ? &root : nullptr;
  bool needs_root = request.sudo;
  for (const YamlNode& entry : root.children) {
    const auto is_ansibles = [](const YamlNode& one) {
      return one.key == "hosts" || one.key == "tasks";
    };
    if (root.kind == Kind::list && std::ranges::any_of(entry.children, is_ansibles)) {
      entry.refuse("this is an Ansible playbook",
                   "list its tasks under steps; clusterctl bootstrap --show tuning is an example");
    }
    if (entry.key == "steps") {
      steps = &entry;
    } else if (entry.key == "vars") {
      add_variables(entry, playbook.variables);
    } else if (entry.key == "sudo") {
      needs_root = entry.as_switch() || request.sudo;
    } else if (root.kind == Kind::map && entry.key != "name" && !entry.key.starts_with("x-")) {
      refuse_key(entry, "a playbook", {"name", "sudo", "vars", "steps"});
    }
  }
  if (steps == nullptr || steps->kind != Kind::list || steps->children.empty()) {
    (steps != nullptr ? *steps : root)
        .refuse("there is no list of steps",
                "write steps:, and below it lines like - package: git");
  }
  override_variables(request, playbook.variables);

  Checker checker(playbook);
  for (const YamlNode& variable : playbook.variables) checker.add_variable(variable);
  for (const YamlNode& node : steps->children) {
    checker.add_step(playbook.steps.emplace_back(read_step(node, needs_root)));
  }
  require_use(request, text, playbook);
  return playbook;
}

Playbook load_playbook(const PlaybookRequest& request) {
  const auto built_in = built_in_playbooks().find(request.name);
  if (built_in != built_in_playbooks().end()) {
    return parse_playbook(built_in->second, request.name, request);
  }
  if (!contains(request.name, ".") && !contains(request.name, "/") && !is_file(request.name)) {
    Strings names;
    for (const auto& [name, text] : built_in_playbooks()) names.push_back(name);
    throw InputError("there is no playbook called " + request.name,
                     "name a file, or one of " + join(names, ", "));
  }
  return parse_playbook(read_typed_file(request.name), request.name, request);
}

}  // namespace clusterctl

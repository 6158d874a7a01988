#include "clusterctl/ops/playbook/template.hpp"

#include <inja/inja.hpp>

#include "clusterctl/config/nearest_word.hpp"
#include "clusterctl/ops/playbook/template_guards.hpp"

namespace clusterctl {
namespace {

using inja::json;
using Expression = std::shared_ptr<inja::ExpressionNode>;
using Operation = inja::FunctionStorage::Operation;

// Under this are the switches' own words, so that `PermitRootLogin {{ root }}` gives "no".
const std::string as_typed = "@typed";
const std::string usual_fix = "write {{ \"{{\" }} for braces that are meant literally";

bool is_true(const json& value) {
  if (value.is_string()) return !value.get_ref<const std::string&>().empty();
  if (value.is_number()) return value != 0;
  return value.is_boolean() ? value.get<bool>() : !value.empty();
}

std::string text_of(const json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

class Language : public inja::Environment {
public:
  explicit Language(bool has_comments) {
    const std::string never(1, '\0');  // No typed file holds one.
    set_line_statement(never);
    if (!has_comments) set_comment(never, never);
    set_trim_blocks(true);
    set_lstrip_blocks(true);
    set_search_included_templates_in_files(false);
    add_callback("quote", 1,
                 [](inja::Arguments& given) { return shell_quote(text_of(*given[0])); });
  }

  inja::Template read(const std::string& source) {
    check_tokens(lexer_config, source);
    return parse(source);
  }
};

Language& language(bool has_comments = false) {
  static std::array both = {Language(false), Language(true)};
  return both.at(has_comments ? 1 : 0);
}

// Inja knows only double quotes, and people write Jinja's single ones.
std::string with_double_quotes(std::string_view source) {
  std::string text;
  bool is_inside = false;
  char quote = 0;
  for (size_t i = 0; i < source.size(); ++i) {
    const std::string_view pair = source.substr(i, 2);
    const char letter = source[i];
    if (quote == 0 && (pair == "{{" || pair == "{%")) is_inside = true;
    if (quote == 0 && (pair == "}}" || pair == "%}")) is_inside = false;
    if (is_inside && quote == 0 && (letter == '\'' || letter == '"')) {
      quote = letter;
      text += '"';
    } else if (quote != 0 && letter == quote) {
      quote = 0;
      text += '"';
    } else if (quote != 0 && letter == '\\') {
      text += pair;
      ++i;
    } else if (is_inside && quote == 0 && source.substr(i).starts_with(" elif ")) {
      text += " else if";
      i += 4;
    } else {
      text += quote != 0 && letter == '"' ? "\\\"" : std::string(1, letter);
    }
  }
  return text;
}

// A group's name may have dots and dashes, and a variable's may not.
std::string group_variable(const std::string& group) {
  return "in_group_" + to_hex(group);
}

std::string with_group_tests(std::string_view expression, Strings& groups) {
  std::string text;
  char quote = 0;
  for (size_t i = 0; i < expression.size(); ++i) {
    const char letter = expression[i];
    if (letter == '"' || letter == '\'')
      quote = quote == 0 ? letter : quote == letter ? '\0' : quote;
    if (letter != '@' || quote != 0) {
      text += letter;
      continue;
    }
    const size_t end = std::min(expression.find_first_of(" \t\n)", i), expression.size());
    groups.emplace_back(expression.substr(i + 1, end - i - 1));
    text += format_text("default({}, false)", group_variable(groups.back()));
    i = end - 1;
  }
  return text;
}

// Notes the names that a template reads, and bends it to Jinja's ways where Inja's would mislead.
class Reviewer {
public:
  explicit Reviewer(std::string_view source) : source_(source) {}

  void review(const inja::BlockNode& block) {
    for (const auto& node : block.nodes) {
      if (auto* printed = dynamic_cast<inja::ExpressionListNode*>(node.get())) {
        review(printed->root);
        print_as_typed(printed->root);
      } else if (auto* choice = dynamic_cast<inja::IfStatementNode*>(node.get())) {
        review(choice->condition.root);
        test_for_truth(choice->condition.root);
        review(choice->true_statement);
        review(choice->false_statement);
      } else if (auto* loop = dynamic_cast<inja::ForStatementNode*>(node.get())) {
        review(loop->condition.root);
        add_names_of(*loop);
        review(loop->body);
      } else if (auto* assignment = dynamic_cast<inja::SetStatementNode*>(node.get())) {
        review(assignment->expression.root);
        own_.insert(assignment->key);
      }
    }
  }

  struct Use {
    std::string name;
    size_t position;
    bool is_optional;
  };
  std::vector<Use> uses;

private:
  void add_names_of(const inja::ForStatementNode& loop) {
    own_.insert("loop");
    if (const auto* list = dynamic_cast<const inja::ForArrayStatementNode*>(&loop)) {
      own_.insert(list->value);
    } else if (const auto* map = dynamic_cast<const inja::ForObjectStatementNode*>(&loop)) {
      own_.insert({map->key, map->value});
    }
  }

  void review(const Expression& expression, bool is_optional = false) {
    if (!expression) throw inja::ParserError("an expression is missing", {1, 1});
    if (const auto* data = dynamic_cast<inja::DataNode*>(expression.get())) {
      if (!own_.contains(split(data->name, '.').front())) {
        uses.push_back({data->name, data->pos, is_optional});
      }
    } else if (auto* call = dynamic_cast<inja::FunctionNode*>(expression.get())) {
      const Operation operation = call->operation;
      for (Expression& argument : call->arguments) {
        review(argument, operation == Operation::Default && &argument == call->arguments.data());
        if (operation == Operation::And || operation == Operation::Or ||
            operation == Operation::Not) {
          test_for_truth(argument);
        }
      }
      guard_arguments(*call, source_);
    }
  }

  // Inja takes an empty text for true.
  static void test_for_truth(Expression& expression) {
    const auto test = std::make_shared<inja::FunctionNode>("truth", expression->pos);
    test->arguments = {expression};
    test->callback = [](inja::Arguments& given) { return is_true(*given[0]); };
    expression = test;
  }

  void print_as_typed(Expression& expression) const {
    const auto* data = dynamic_cast<inja::DataNode*>(expression.get());
    if (data == nullptr || own_.contains(split(data->name, '.').front())) return;
    const auto choice = std::make_shared<inja::FunctionNode>("default", data->pos);
    choice->operation = Operation::Default;
    choice->arguments = {std::make_shared<inja::DataNode>(as_typed + "." + data->name, data->pos),
                         expression};
    expression = choice;
  }

  std::string_view source_;
  std::set<std::string> own_;
};

json::json_pointer pointer_to(const std::string& name) {
  return json::json_pointer(inja::DataNode::convert_dot_to_ptr(name));
}

}  // namespace

struct Values::Data {
  json convert(const YamlNode& node, const std::string& name, const Values& values) {
    json value = node.kind == YamlNode::Kind::map ? json::object() : json::array();
    for (const YamlNode& child : node.children) {
      if (value.is_object()) value[child.key] = convert(child, name + "." + child.key, values);
      if (value.is_array())
        value.push_back(child.is_switch() ? json(child.text) : convert(child, "@", values));
    }
    if (node.kind > YamlNode::Kind::text) return value;
    if (node.is_switch()) {
      all[as_typed][pointer_to(name)] = node.text;
      return node.as_switch();
    }
    const auto number = parse_integer(node.text);
    if (!node.is_quoted && number && std::to_string(*number) == node.text) return *number;
    const Template text = Template::of_value(node.text, node.place);
    const Strings items = text.render_list(values);
    const std::string whole = text.render(values);
    return items == Strings{whole} ? json(whole) : json(items);
  }

  json all = json::object();
};

Values::Values() : data_(std::make_unique<Data>()) {}
Values::~Values() = default;

void Values::set(const std::string& name, const std::string& text) {
  data_->all[pointer_to(name)] = text;
}

void Values::set(const std::string& name, int64_t number) {
  data_->all[pointer_to(name)] = number;
}

void Values::set_switch(const std::string& name, bool is_on) {
  data_->all[pointer_to(name)] = is_on;
}

void Values::set_list(const std::string& name, const Strings& texts) {
  data_->all[pointer_to(name)] = texts;
}

void Values::set_groups(const Strings& groups) {
  set_list("group_names", groups);
  for (const auto& group : groups) set_switch(group_variable(group), true);
}

void Values::define(const YamlNode& variable) {
  json value = data_->convert(variable, variable.key, *this);
  data_->all[variable.key] = std::move(value);
}

struct Template::Parsed {
  Parsed(const std::string& source, std::string at, bool whole_file, std::string advice)
      : place(std::move(at)), is_file(whole_file), fix(std::move(advice)) {
    try {
      tree = language(is_file).read(with_double_quotes(source));
      Reviewer reviewer(tree.content);
      reviewer.review(tree.root);
      uses = std::move(reviewer.uses);
    } catch (const inja::InjaError& error) {
      refuse(error.location.line, error.message, fix);
    } catch (const json::exception& error) {
      refuse(1, error.what(), fix);
    }
  }

  [[noreturn]] void refuse(size_t line, const std::string& why, const std::string& advice) const {
    throw InputError(is_file ? format_text("{}:{}: {}", place, line, why) : place + ": " + why,
                     advice);
  }

  std::string place;
  bool is_file;
  std::string fix;
  inja::Template tree;
  std::vector<Reviewer::Use> uses;
};

Template Template::of_value(const std::string& text, const std::string& place) {
  Template made;
  made.parsed_ = std::make_shared<Parsed>(text, place, false, usual_fix);
  return made;
}

Template Template::of_condition(const std::string& expression, const std::string& place) {
  std::string_view bare = trim(expression);
  if (bare.starts_with("{{") && bare.ends_with("}}")) bare = bare.substr(2, bare.size() - 4);
  Template made;
  const std::string test = with_group_tests(bare, made.groups_);
  made.parsed_ =
      std::make_shared<Parsed>(format_text("{{% if {} %}}1{{% endif %}}", test), place, false,
                               "write it like gpus > 0 and not (os in [\"rhel\", \"rocky\"])");
  return made;
}

Template Template::of_file(const std::string& text, const std::string& path) {
  Template made;
  made.parsed_ = std::make_shared<Parsed>(text, path, true, usual_fix);
  return made;
}

bool Template::is_constant() const {
  return parsed_->uses.empty();
}

void Template::require_names(const Strings& known) const {
  for (const auto& [name, position, is_optional] : parsed_->uses) {
    if (is_optional || contains(known, name)) continue;
    const std::string meant = nearest_word(name, known);
    parsed_->refuse(
        inja::get_source_location(parsed_->tree.content, position).line,
        "there is no variable or fact called " + name,
        meant.empty() ? "define it under vars, above this" : "did you mean " + meant + "?");
  }
}

std::set<std::string> Template::names() const {
  std::set<std::string> found;
  for (const auto& use : parsed_->uses) found.insert(use.name);
  return found;
}

std::string Template::render(const Values& values) const {
  try {
    return language().render(parsed_->tree, values.data_->all);
  } catch (const inja::InjaError& error) {
    parsed_->refuse(error.location.line, error.message, "");
  } catch (const json::exception& error) {
    const std::string why = error.what();
    parsed_->refuse(1, why.substr(why.find("] ") + 2), "");
  } catch (const std::logic_error&) {
    parsed_->refuse(1, "int or float was given something other than a number", "");
  }
}

Strings Template::render_list(const Values& values) const {
  const std::string text = render(values);
  if (parsed_->tree.root.nodes.size() > 2 || is_constant() || !text.starts_with('[')) return {text};
  const json list = json::parse(text, nullptr, false);
  if (!list.is_array()) return {text};
  Strings items;
  for (const json& item : list) items.push_back(text_of(item));
  return items;
}

}  // namespace clusterctl

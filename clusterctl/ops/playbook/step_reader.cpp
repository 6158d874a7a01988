#include "clusterctl/ops/playbook/step_reader.hpp"

#include <algorithm>

#include "clusterctl/config/nearest_word.hpp"
#include "clusterctl/config/secrets.hpp"

namespace clusterctl {
namespace {

using Kind = YamlNode::Kind;

constexpr std::chrono::seconds usual_limit(3600);
constexpr std::chrono::seconds usual_reboot_limit(900);
constexpr size_t max_title = 60;

const Strings common_keys = {"name",   "id",      "when",    "sudo",   "secret",
                             "always", "timeout", "creates", "unless", "only_if"};

// What Ansible calls them.
const std::map<std::string, std::string> other_words = {
    {"become", "sudo"},   {"register", "id"},      {"no_log", "secret"}, {"tasks", "steps"},
    {"apt", "package"},   {"dnf", "package"},      {"yum", "package"},   {"packages", "package"},
    {"shell", "command"}, {"lineinfile", "line"},  {"regexp", "match"},  {"systemd", "service"},
    {"cmd", "run"},       {"pam_limits", "limits"}};

const std::string& scalar(const YamlNode& entry) {
  if (entry.has_tag)
    entry.refuse("YAML drops the ! that begins this value", "put quotes around it");
  return entry.one_text();
}

Field read_field(const FieldRule& rule, const YamlNode& entry) {
  Field field{&rule, entry.place};
  const auto add = [&](const std::string& text, const std::string& place) {
    field.values.push_back(Template::of_value(text, place));
  };
  if (rule.kind == FieldKind::settings) {
    if (entry.kind != Kind::map)
      entry.refuse(entry.key + " takes settings", "write NAME: VALUE below it");
    for (const YamlNode& child : entry.children) add(child.key + "=" + scalar(child), child.place);
  } else if (rule.takes_several()) {
    for (const auto& text : entry.texts()) add(text, entry.place);
  } else {
    add(scalar(entry), entry.place);
  }
  if (std::ranges::all_of(field.values, &Template::is_constant)) field.render(Values());
  return field;
}

class StepReader {
public:
  StepReader(const YamlNode& node, bool needs_root) : node_(node) {
    step_.place = node.place;
    step_.needs_root = needs_root;
  }

  PlaybookStep read() {
    const YamlNode& body = find_body();
    step_.limit = step_.type->name == "reboot" ? usual_reboot_limit : usual_limit;
    read_body(body);
    for (const YamlNode& entry : node_.children) {
      if (&entry == &body) continue;
      if (step_.type->find(entry.key) != nullptr && entry.key != "name") {
        entry.refuse(format_text("{} belongs to {}", entry.key, body.key),
                     "indent it below " + body.key);
      }
      read_common(entry);
    }
    check_completeness(body);
    if (step_.title.empty()) step_.title = make_title(body);
    return std::move(step_);
  }

private:
  const YamlNode& find_body() {
    Strings known;
    for (const StepType& type : step_types()) known.push_back(type.name);
    const std::string fix = "begin it with one of: " + join(known, ", ");
    const YamlNode* body = nullptr;
    for (const YamlNode& entry : node_.children) {
      const StepType* type = find_step_type(entry.key);
      if (type == nullptr || (body != nullptr && step_.type->find(entry.key) != nullptr)) continue;
      if (body != nullptr) {
        entry.refuse(format_text("this step is both {} and {}", body->key, entry.key),
                     "begin each step with a dash");
      }
      body = &entry;
      step_.type = type;
    }
    if (body != nullptr) return *body;
    known.insert(known.end(), common_keys.begin(), common_keys.end());
    for (const YamlNode& entry : node_.children) {
      if (node_.kind == Kind::map && !contains(known, entry.key))
        refuse_key(entry, "a step", known);
    }
    node_.refuse("this step does not say what to do", fix);
  }

  void read_body(const YamlNode& body) {
    const StepType& type = *step_.type;
    if (body.kind == Kind::nothing ||
        (type.required.empty() && body.is_switch() && body.as_switch())) {
      return;
    }
    const bool is_settings = type.has_shorthand && type.fields[0].kind == FieldKind::settings;
    if (is_settings) return read_settings(body);
    if (body.kind != Kind::map) {
      if (!type.has_shorthand)
        body.refuse(body.key + " takes fields", "write each below it, as NAME: VALUE");
      step_.fields.push_back(read_field(type.fields[0], body));
      return;
    }
    for (const YamlNode& entry : body.children) {
      if (const FieldRule* rule = type.find(entry.key)) {
        step_.fields.push_back(read_field(*rule, entry));
      } else if (contains(common_keys, entry.key) && entry.key != "name") {
        read_common(entry);
      } else {
        Strings known;
        for (const FieldRule& field : type.fields) known.push_back(field.name);
        refuse_key(entry, body.key, known);
      }
    }
  }

  // Its settings stand beside its other fields.
  void read_settings(YamlNode body) {
    std::erase_if(body.children, [this](const YamlNode& entry) {
      const FieldRule* rule = step_.type->find(entry.key);
      if (rule != nullptr) step_.fields.push_back(read_field(*rule, entry));
      if (rule == nullptr && contains(common_keys, entry.key)) read_common(entry);
      return rule != nullptr || contains(common_keys, entry.key);
    });
    if (step_.find("settings") != nullptr) return;
    if (step_.type->name == "limits") check_limits(body);
    step_.fields.push_back(read_field(step_.type->fields[0], body));
  }

  // pam_limits skips a line that it cannot read, and says so only in the system's log.
  static void check_limits(const YamlNode& body) {
    const Strings items = words(
        "core data fsize memlock nofile rss stack cpu nproc as maxlogins maxsyslogins priority "
        "locks sigpending msgqueue nice rtprio");
    for (const YamlNode& entry : body.children) {
      if (!contains(items, entry.key)) refuse_key(entry, "limits", items);
      const std::string& value = scalar(entry);
      if (parse_integer(value) || value == "unlimited" || value == "infinity" ||
          contains(value, "{{"))
        continue;
      entry.refuse(format_text("'{}' is not a limit", value), "give a whole number, or unlimited");
    }
  }

  void read_common(const YamlNode& entry) {
    if (!seen_.insert(entry.key).second) entry.refuse(entry.key + " is given twice", "keep one");
    if (const FieldRule* guard = guards().find(entry.key)) {
      step_.fields.push_back(read_field(*guard, entry));
    } else if (entry.key == "when") {
      for (const auto& text : entry.texts()) {
        const char* literal = entry.is_switch() && entry.as_switch() ? "true" : "false";
        step_.conditions.push_back(
            Template::of_condition(entry.is_switch() ? literal : text, entry.place));
      }
    } else if (entry.key == "name") {
      step_.title = scalar(entry);
    } else if (entry.key == "id") {
      step_.id = scalar(entry);
      if (!is_variable_name(step_.id))
        entry.refuse("an id is a variable's name", "use letters, digits and _");
    } else if (entry.key == "timeout") {
      const auto seconds = parse_integer(scalar(entry));
      if (seconds < 1 || seconds > 86400) entry.refuse("timeout is in seconds", "give 1 to 86400");
      step_.limit = std::chrono::seconds(*seconds);
    } else if (entry.key == "sudo" || entry.key == "secret" || entry.key == "always") {
      (entry.key == "sudo"     ? step_.needs_root
       : entry.key == "secret" ? step_.is_secret
                               : always_) = entry.as_switch();
    } else {
      refuse_key(entry, "a step", common_keys);
    }
  }

  bool is_fixed_at(const std::string& name, const std::string& value) const {
    const Field* field = step_.find(name);
    return field != nullptr && field->values[0].is_constant() &&
           field->render(Values())[0] == value;
  }

  void check_completeness(const YamlNode& body) const {
    const auto is_given = [this](const std::string& name) { return step_.find(name) != nullptr; };
    for (const Strings& names : step_.type->required) {
      if (std::ranges::any_of(names, is_given)) continue;
      body.refuse(format_text("{} lacks {}", body.key, join(names, " or ")),
                  "add it below " + body.key);
    }
    for (const Strings& names : step_.type->rivals) {
      if (std::ranges::all_of(names, is_given)) body.refuse(join(names, " excludes "), "keep one");
    }
    if (body.key == "line" && !is_given("line") && !is_fixed_at("state", "absent")) {
      body.refuse("line lacks line", "give the line to put in place of what matches");
    }
    const bool always_acts =
        body.key == "command" || body.key == "reboot" || is_fixed_at("state", "restarted");
    if (always_acts && !always_ && !step_.has_guard() && step_.conditions.empty()) {
      body.refuse("this step has no guard, so it would act on every run",
                  "add creates, unless, only_if or when; or always: true");
    }
  }

  std::string make_title(const YamlNode& body) const {
    const YamlNode* subject = &body;
    for (const YamlNode& entry : body.children) {
      if (contains(Strings{"name", "dest", "path", "run", "user"}, entry.key)) subject = &entry;
    }
    Strings parts = {subject->text};
    for (const YamlNode& child : subject->children) {
      parts.push_back(subject->kind == Kind::list ? child.text : child.key);
    }
    if (step_.is_secret || body.key == "authorized_key" || body.is_switch()) parts.clear();
    std::string title = join(words(body.key + " " + join(parts, " ")), " ");
    if (title.size() > max_title) title = title.substr(0, title.rfind(' ', max_title)) + " ...";
    return title;
  }

  const YamlNode& node_;
  PlaybookStep step_;
  bool always_ = false;
  std::set<std::string> seen_;
};

}  // namespace

PlaybookStep read_step(const YamlNode& node, bool needs_root) {
  return StepReader(node, needs_root).read();
}

void refuse_key(const YamlNode& entry, const std::string& owner, const Strings& known) {
  const auto other = other_words.find(entry.key);
  const std::string meant = other != other_words.end() && contains(known, other->second)
                                ? other->second
                                : nearest_word(lower(entry.key), known);
  entry.refuse(
      format_text("{} has no '{}'", owner, entry.key),
      meant.empty() ? "it takes " + join(known, ", ") : format_text("did you mean {}?", meant));
}

}  // namespace clusterctl

#include "clusterctl/remote/inventory/ansible.hpp"
#include "clusterctl/remote/inventory/hostfile.hpp"
#include "common/text/pattern.hpp"

namespace clusterctl {
namespace {

// Ansible reads a value as Python would, if it can.
std::string literal(std::string_view text) {
  text = trim(text);
  const size_t end = text.empty() ? 0 : text.rfind(text[0]);
  const bool is_quoted = (text.starts_with('"') || text.starts_with('\'')) && end > 0;
  const std::string_view rest =
      trim(text.substr(is_quoted ? end + 1 : std::min(text.find('#'), text.size())));
  if (is_quoted && (rest.empty() || rest.starts_with('#')))
    return replaced(text.substr(1, end - 1), format_text("\\{}", text[0]), text.substr(0, 1));
  const std::string_view number = trim(text.substr(0, text.find('#')));
  return std::string(parse_integer(number) ? number : text);
}

void add_assignment(std::string_view text, Variables& variables) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos || equals == 0) {
    // Not the text itself, which may be part of a password.
    throw InputError("a variable has no NAME=VALUE form here",
                     "put one host on each line, and quotes around a value with spaces");
  }
  variables[std::string(trim(text.substr(0, equals)))] = literal(text.substr(equals + 1));
}

class IniReader {
public:
  void add(std::string_view line, const std::string& place) {
    if (const auto name = section_name(trim(line.substr(0, line.find('#'))))) {
      begin_section(*name, place);
    } else if (kind_ == "vars") {
      add_assignment(line, inventory_.groups[group_].variables);
    } else if (kind_ == "children") {
      const std::string child(trim(line.substr(0, line.find('#'))));
      check_group_name(child);
      inventory_.add_child(group_, child);
      mentioned_.emplace(child, place);
    } else {
      const auto fields = quoted_words(line);
      if (!fields || fields->empty()) throw InputError("a quote is left open", "close it");
      Variables variables;
      for (size_t i = 1; i < fields->size(); ++i) add_assignment((*fields)[i], variables);
      inventory_.add_hosts(fields->front(), group_, std::move(variables), place);
    }
  }

  AnsibleInventory finish() {
    for (const auto& [name, place] : mentioned_) {
      if (defined_.contains(name)) continue;
      throw InputError(format_text("{}: there is no group called {}", place, name),
                       format_text("correct the name, or add a section [{}]", name));
    }
    return std::move(inventory_);
  }

private:
  void begin_section(const std::string& name, const std::string& place) {
    const size_t colon = name.find(':');
    group_ = name.substr(0, colon);
    kind_ = colon == std::string::npos ? "hosts" : name.substr(colon + 1);
    check_group_name(group_);
    if (!contains({"hosts", "vars", "children"}, kind_)) {
      throw InputError(format_text("[{}] is not a kind of section", name),
                       "write [GROUP], [GROUP:vars] or [GROUP:children]");
    }
    inventory_.groups[group_];
    kind_ == "vars" ? void(mentioned_.emplace(group_, place)) : void(defined_.insert(group_));
  }

  AnsibleInventory inventory_;
  std::string group_ = "ungrouped";
  std::string kind_ = "hosts";
  std::set<std::string> defined_ = {"all", "ungrouped"};
  Variables mentioned_;
};

}  // namespace

bool is_ansible_ini(const std::string& text, const std::string& file) {
  static const LineFilter is_only_ansibles =
      compile_pattern(R"(^([^#]*\s)?ansible_\w+\s*=|^\[\S+:(vars|children)\])", "an inventory");
  // To Ansible these would be an application's variables, and to us they say how to log in.
  static const LineFilter has_own_option = compile_pattern(
      R"((?i)^[^#;]*\s(port|user|user[-_]?name|address|identity|host_key_alias|cpu|count|max[-_]\w+)\s*=|^[^\s#;]*@|^/[/*])",
      "an inventory");
  bool has_sections = file.ends_with(".ini");
  bool has_own_options = false;
  for (const auto& untrimmed : split(text, '\n')) {
    const std::string line(trim(untrimmed));
    if (line.find_first_of("[=@/") == std::string::npos) continue;
    if (is_only_ansibles(line)) return true;
    has_sections = has_sections || section_name(words(line).front());
    has_own_options = has_own_options || has_own_option(line);
  }
  return has_sections && (!has_own_options || file.ends_with(".ini"));
}

AnsibleInventory parse_ansible_ini(const std::string& text, const std::string& file) {
  IniReader reader;
  int number = 0;
  for (const auto& untrimmed : split(replaced(replaced(text, "\u200B", ""), "\u00A0", " "), '\n')) {
    const std::string place = format_text("{}:{}", file, ++number);
    const std::string_view line = trim(untrimmed);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    try {
      reader.add(line, place);
    } catch (const InputError& error) {
      throw InputError(place + ": " + error.what(), error.fix());
    }
  }
  return reader.finish();
}

}  // namespace clusterctl

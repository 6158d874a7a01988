#include "clusterctl/remote/sources/ansible_files.hpp"

#include <algorithm>

#include "clusterctl/config/text_file.hpp"
#include "clusterctl/config/yaml.hpp"
#include "common/os/files.hpp"
#include "common/wire/reflect.hpp"

namespace clusterctl {
namespace {

using Kind = YamlNode::Kind;

// Each level of groups takes two of YAML.
constexpr int deepest_inventory = 64;

const std::vector<YamlNode>& entries_of(const YamlNode& node) {
  if (node.kind == Kind::map || node.kind == Kind::nothing) return node.children;
  node.refuse(format_text("{} must be a map", node.key.empty() ? "this" : node.key),
              "write each name on a line of its own, with a colon after it and no dash before it");
}

void add_variables(const YamlNode& node, Variables& variables) {
  for (const YamlNode& entry : entries_of(node)) {
    if (entry.kind <= Kind::text) variables[entry.key] = entry.text;
  }
}

void add_yaml_hosts(const YamlNode& host, const std::string& group, AnsibleInventory& inventory) {
  Variables variables;
  if (host.kind != Kind::text || host.key != "hosts") add_variables(host, variables);
  try {
    inventory.add_hosts(host.kind == Kind::text ? host.text : host.key, group, variables,
                        host.place);
  } catch (const InputError& error) {
    host.refuse(error.what(), error.fix());
  }
}

void add_yaml_group(const YamlNode& group, AnsibleInventory& inventory) {
  inventory.groups[group.key];
  for (const YamlNode& part : entries_of(group)) {
    if (part.key == "vars") {
      add_variables(part, inventory.groups[group.key].variables);
    } else if (part.key == "hosts" && part.kind == Kind::text) {
      add_yaml_hosts(part, group.key, inventory);
    } else if (part.key == "hosts") {
      for (const YamlNode& host : entries_of(part)) add_yaml_hosts(host, group.key, inventory);
    } else if (part.key == "children" && part.kind == Kind::text) {
      inventory.add_child(group.key, part.text);
    } else if (part.key == "children") {
      for (const YamlNode& child : entries_of(part)) {
        inventory.add_child(group.key, child.key);
        add_yaml_group(child, inventory);
      }
    } else {
      part.refuse(format_text("a group has no {}", part.key),
                  "put it below hosts:, vars: or children:");
    }
  }
}

// Ansible wraps what came from a plugin, or from its vault.
std::optional<std::string> text_of_variable(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number()) return value.dump();
  const bool is_wrapped = value.is_object() && value.size() == 1 && value.front().is_string() &&
                          value.begin().key().starts_with("__ansible_");
  return is_wrapped ? std::optional(value.front().get<std::string>()) : std::nullopt;
}

void add_listed_variables(const Json& values, Variables& variables) {
  for (const auto& [name, value] : values.items()) {
    if (const auto text = text_of_variable(value)) variables[name] = *text;
  }
}

void add_files_named(const std::string& stem, Variables& variables) {
  Strings paths;
  for (const char* ending : {"", ".yml", ".yaml", ".json"}) {
    if (is_file(stem + ending)) paths = {stem + ending};
    for (const auto& name : files_below(stem + ending)) paths.push_back(stem + ending + "/" + name);
    if (!paths.empty()) break;
  }
  for (const auto& path : paths) {
    const std::string name = split(path, '/').back();
    const bool is_read = path == stem || !contains(name, ".") ||
                         contains({"yml", "yaml", "json"}, split(name, '.').back());
    if (!is_read || name.starts_with('.') || name.ends_with('~')) continue;
    const std::string text = read_typed_file(path);
    if (!text.starts_with("$ANSIBLE_VAULT"))
      add_variables(parse_yaml(text, path, deepest_inventory), variables);
  }
}

}  // namespace

std::optional<AnsibleInventory> parse_ansible_yaml(const std::string& text,
                                                   const std::string& file) {
  const YamlNode root = parse_yaml(text, file, deepest_inventory);
  const auto plugin = std::ranges::find(root.children, "plugin", &YamlNode::key);
  if (plugin != root.children.end() && plugin->kind == Kind::text) return std::nullopt;
  AnsibleInventory inventory;
  for (const YamlNode& group : entries_of(root)) add_yaml_group(group, inventory);
  return inventory;
}

AnsibleInventory parse_ansible_listing(const std::string& text, const std::string& file) {
  AnsibleInventory inventory;
  try {
    const Json listing = parse_json(text);
    for (const auto& [name, group] : listing.items()) {
      if (name == "_meta") continue;
      add_listed_variables(group.value("vars", Json::object()), inventory.groups[name].variables);
      for (const Json& child : group.value("children", Json::array()))
        inventory.add_child(name, text_of_variable(child).value_or(""));
      for (const Json& host : group.value("hosts", Json::array()))
        inventory.add_hosts(text_of_variable(host).value_or(""), name, {}, file);
    }
    const Json variables = listing.at("_meta").value("hostvars", Json::object());
    for (auto& member : inventory.members)
      add_listed_variables(variables.value(member.name, Json::object()), member.variables);
  } catch (const Json::exception& error) {
    throw InputError(format_text("{}: {}", file, error.what()),
                     "write it with ansible-inventory --list");
  }
  return inventory;
}

void add_variable_files(AnsibleInventory& inventory, const std::string& folder) {
  for (auto& [name, group] : inventory.groups)
    add_files_named(folder + "/group_vars/" + name, group.file_variables);
  if (!is_folder(folder + "/host_vars")) return;
  for (auto& member : inventory.members)
    add_files_named(folder + "/host_vars/" + member.name, member.variables);
}

}  // namespace clusterctl

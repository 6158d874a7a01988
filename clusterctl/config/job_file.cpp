#include "clusterctl/config/job_file.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "clusterctl/config/nearest_word.hpp"
#include "clusterctl/config/text_file.hpp"
#include "common/os/files.hpp"

namespace clusterctl {
namespace {

using Kind = YamlNode::Kind;

// A name without a value is a secret, as it is on the command line.
void flatten_assignments(YamlNode& entry) {
  entry.kind = Kind::list;
  for (YamlNode& child : entry.children) {
    if (child.kind > Kind::text)
      child.refuse(child.key + " takes one value", "put quotes around it");
    child.text = child.kind == Kind::text ? child.key + "=" + child.text : child.key;
    child.kind = Kind::text;
  }
}

// `is_named` is for values that begin with "NAME=".
void anchor_paths(YamlNode& node, const std::string& folder, bool is_named) {
  for (YamlNode& child : node.children) anchor_paths(child, folder, is_named);
  if (node.text.empty() || folder.empty()) return;
  const size_t start = is_named ? node.text.find('=') + 1 : 0;
  const std::string beside = std::filesystem::path(folder) / node.text.substr(start);
  if (is_file(beside) || is_folder(beside)) node.text = node.text.substr(0, start) + beside;
}

// Unlike the others, it need not exist yet.
void anchor_output(YamlNode& node, const std::string& folder) {
  if (node.text.empty() || node.text.starts_with('~') || contains(node.text, "://")) return;
  node.text = std::filesystem::path(folder) / node.text;
}

}  // namespace

std::vector<YamlNode> read_job_file(const std::string& path, const Strings& flags) {
  const Strings path_keys = {"hostfile", "ssh-config",   "identity",   "env",
                             "env-file", "workdir",      "signatures", "data",
                             "weights",  "check-script", "channel",    "requirements"};
  YamlNode root = parse_yaml(read_typed_file(path), path);
  if (root.kind != Kind::map && root.kind != Kind::nothing) {
    root.refuse("this is not a list of flags", "write one on each line, like gpus: 16");
  }
  Strings keys = flags;
  keys.emplace_back(program_key);
  std::set<std::string> seen;
  for (YamlNode& entry : root.children) {
    std::string key = entry.key;
    std::ranges::replace(key, '_', '-');
    if (!contains(keys, key)) {
      const std::string meant = nearest_word(lower(key), keys);
      entry.refuse(format_text("there is no flag called '{}'", entry.key),
                   meant.empty() ? "clusterctl launch --help and train --help list the flags"
                                 : format_text("did you mean {}?", meant));
    }
    entry.key = key;
    if (!seen.insert(key).second) entry.refuse(key + " is given twice", "keep one");
    if (contains({"setenv", "channel", "hyperparameter", "input-mode"}, key) &&
        entry.kind == Kind::map)
      flatten_assignments(entry);
    if (contains(path_keys, key)) anchor_paths(entry, parent_folder(path), key == "channel");
    if (key == "output") anchor_output(entry, parent_folder(path));
  }
  return std::move(root.children);
}

}  // namespace clusterctl

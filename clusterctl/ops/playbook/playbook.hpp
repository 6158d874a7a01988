#pragma once

#include <chrono>
#include <map>

#include "clusterctl/ops/playbook/schema.hpp"
#include "clusterctl/ops/playbook/template.hpp"
#include "common/model/step_requests.hpp"

namespace clusterctl {

struct Field {
  const FieldRule* rule = nullptr;
  std::string place;
  std::vector<Template> values;

  // Throws InputError.
  Strings render(const Values& known) const;
};

struct PlaybookStep {
  const StepType* type = nullptr;
  std::string title;
  std::string place;
  std::string id;  // Later steps know changed.ID.
  bool needs_root = false;
  bool is_secret = false;
  std::chrono::seconds limit{};
  std::vector<Template> conditions;
  std::vector<Field> fields;  // Its type's, and its guards.

  const Field* find(const std::string& name) const;
  bool has_guard() const;
  StepFields render(const Values& known) const;
};

struct Playbook {
  std::string name;
  std::string folder;  // Its own files are relative to here.
  std::vector<YamlNode> variables;
  std::vector<PlaybookStep> steps;
  Strings known_names;  // All that its templates may read.
  bool asks_about_gpus = false;
};

// The names and texts of those in playbooks/.
const std::map<std::string, std::string_view>& built_in_playbooks();

struct PlaybookRequest {
  std::string name;     // A file, or a built-in one.
  Strings assignments;  // NAME=VALUE, which outrank the files' and the playbook's.
  Strings variable_files;
  bool sudo = false;  // For the steps that do not say.
};

// Checks all that can be checked without a host. Throws InputError with the file and line.
Playbook load_playbook(const PlaybookRequest& request);
Playbook parse_playbook(std::string_view text, const std::string& file,
                        const PlaybookRequest& request);

}  // namespace clusterctl

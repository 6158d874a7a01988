// Text with {{ values }} and {% statements %}, and conditions, in a subset of Jinja's language.
#pragma once

#include <memory>
#include <set>

#include "clusterctl/config/yaml.hpp"

namespace clusterctl {

// What templates can name.
class Values {
public:
  Values();
  ~Values();

  // A name with a dot, such as "changed.driver", is a member of a map.
  void set(const std::string& name, const std::string& text);
  void set(const std::string& name, int64_t number);
  void set_switch(const std::string& name, bool is_on);
  void set_list(const std::string& name, const Strings& texts);
  // Those of the host, which a condition tests as @NAME.
  void set_groups(const Strings& groups);
  // Each of its texts is a template. Without quotes, yes and no are switches, and 12 is a number.
  void define(const YamlNode& variable);

private:
  friend class Template;
  struct Data;
  std::unique_ptr<Data> data_;
};

// All of these throw InputError with the place.
class Template {
public:
  static Template of_value(const std::string& text, const std::string& place);
  static Template of_condition(const std::string& expression, const std::string& place);
  // This alone has {# comments #}, since a shell writes ${#name}.
  static Template of_file(const std::string& text, const std::string& path);

  bool is_constant() const;
  // Those that it reads, but for its own and those under default().
  void require_names(const Strings& known) const;
  std::set<std::string> names() const;
  const Strings& groups() const { return groups_; }

  std::string render(const Values& values) const;
  // The items, if it is nothing but a list's name; otherwise its one text.
  Strings render_list(const Values& values) const;
  bool holds(const Values& values) const { return !render(values).empty(); }

private:
  struct Parsed;
  std::shared_ptr<const Parsed> parsed_;
  Strings groups_;
};

}  // namespace clusterctl

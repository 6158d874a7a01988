#include "clusterctl/remote/inventory/inventory_text.hpp"

#include <algorithm>

#include "clusterctl/remote/inventory/hostfile.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

std::string ansible_line(const Host& host) {
  Strings arguments;
  for (const auto& option : host.ssh_options) arguments.push_back("-o" + option);
  if (!host.host_key_alias.empty()) arguments.push_back("-oHostKeyAlias=" + host.host_key_alias);
  const Variables variables = {
      {"ansible_host", host.name},
      {"ansible_user", host.user},
      {"ansible_port", host.port ? std::to_string(*host.port) : ""},
      {"ansible_ssh_private_key_file", host.identity},
      // A value that began with a quote would lose it.
      {"ansible_ssh_common_args", arguments.empty() ? "" : "-T " + shell_line(arguments)},
      {"clusterctl_address", host.address},
      {"slots", host.slots ? std::to_string(*host.slots) : ""}};
  std::string line = host.label;
  for (const auto& [name, value] : variables) {
    if (!value.empty()) line += format_text(" {}={}", name, shell_quote(value));
  }
  return line;
}

}  // namespace

std::string inventory_text(const std::vector<Host>& hosts) {
  const bool takes_ansible = std::ranges::any_of(hosts, [](const Host& host) {
    return !host.ssh_options.empty() || contains(host.identity, " ") ||
           (host.label != host.name && host.label != label_with_port(host));
  });
  std::string text;
  Variables sections;
  for (const Host& host : hosts) {
    const std::string line = takes_ansible ? ansible_line(host) : hostfile_line(host);
    text += line + "\n";
    for (const auto& group : host.groups) {
      if (group != "all" && group != "ungrouped")
        sections[group] += (takes_ansible ? host.label : line) + "\n";
    }
  }
  for (const auto& [group, members] : sections) text += format_text("\n[{}]\n{}", group, members);
  return text;
}

}  // namespace clusterctl

#include "clusterctl/remote/inventory/selection.hpp"

#include <cerrno>
#include <cstring>
#include <map>
#include <set>

#include "clusterctl/remote/inventory/hostfile.hpp"
#include "clusterctl/remote/inventory/ranges.hpp"
#include "common/os/files.hpp"
#include "common/text/error.hpp"

namespace clusterctl {
namespace {

constexpr size_t largest_hostfile_mib = 4;

std::vector<Host> read_hostfile(const std::string& path) {
  const auto text = read_file(path, (largest_hostfile_mib << 20U) + 1);
  if (!text) {
    throw InputError(format_text("cannot read the hostfile {}: {}", path, std::strerror(errno)),
                     "write one host on each line of it, or name another with -f, or name hosts "
                     "with -w 'node[01-08]'");
  }
  if (text->size() > largest_hostfile_mib << 20U) {
    throw InputError(
        format_text("{} is larger than the limit of {} MiB", path, largest_hostfile_mib),
        "check that it is the hostfile");
  }
  return parse_hostfile(*text, path);
}

// Every way to name each host.
std::multimap<std::string, Host> by_name(const std::vector<Host>& hosts) {
  std::multimap<std::string, Host> index;
  for (const auto& host : hosts) {
    index.emplace(lower(host.name), host);
    if (host.port) index.emplace(lower(label_with_port(host)), host);
  }
  return index;
}

// The hosts that a flag's lists name: as `known` has them, or else as they are written.
std::vector<Host> named_by(const std::string& flag, const Strings& lists,
                           const std::vector<Host>& known) {
  const auto index = by_name(known);
  std::vector<Host> named;
  try {
    for (const auto& word : expand_ranges(join(words(join(lists, " ")), ","))) {
      const size_t name_start = word.rfind('@') + 1;
      auto [match, end] = index.equal_range(lower(word.substr(name_start)));
      if (match == end) named.push_back(parse_host(word));
      for (; match != end; ++match) {
        Host& host = named.emplace_back(match->second);
        if (name_start > 0) host.user = parse_host(word.substr(0, name_start) + host.name).user;
      }
    }
  } catch (const InputError& error) {
    throw InputError(flag + ": " + error.what(), error.fix());
  }
  return named;
}

}  // namespace

std::vector<Host> select_hosts(const HostSelection& selection) {
  const std::string path = selection.path();
  std::vector<Host> listed;
  if (!selection.hostfile.empty() || selection.only.empty() || is_file(path)) {
    listed = read_hostfile(path);
  }
  const auto chosen = selection.only.empty() ? listed : named_by("--hosts", selection.only, listed);

  std::set<std::string> known;
  listed.insert(listed.end(), chosen.begin(), chosen.end());
  for (const auto& host : listed) known.insert(host.label);
  std::set<std::string> left_out;
  for (const auto& host : named_by("--exclude", selection.excluded, listed)) {
    if (!known.contains(host.label)) {
      throw InputError("--exclude: " + host.label + " is not one of the hosts",
                       "spell it as the hostfile does");
    }
    left_out.insert(host.label);
  }

  std::vector<Host> hosts;
  for (const auto& host : chosen) {
    if (left_out.insert(host.label).second) hosts.push_back(host);
  }
  if (hosts.empty())
    throw InputError("no host is left", "name more with --hosts, or exclude fewer");
  return hosts;
}

}  // namespace clusterctl

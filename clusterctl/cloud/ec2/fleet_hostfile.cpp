#include "clusterctl/cloud/ec2/fleet_hostfile.hpp"

#include <unistd.h>

#include "clusterctl/remote/inventory/hostfile.hpp"
#include "common/os/files.hpp"
#include "common/text/error.hpp"

namespace clusterctl {
namespace {

std::string heading(const Ec2Fleet& fleet) {
  return format_text("# Fleet {} in {}. clusterctl ec2 up writes this file, and down removes it.",
                     fleet.name, fleet.region);
}

bool is_ours(const std::string& path, const Ec2Fleet& fleet) {
  return read_file(path).value_or("").starts_with(heading(fleet));
}

}  // namespace

void require_free_hostfile(const std::string& path, const Ec2Fleet& fleet) {
  if (::access(path.c_str(), F_OK) == 0 && !is_ours(path, fleet)) {
    throw InputError(
        format_text("{} exists, and is not the hostfile of fleet {}", path, fleet.name),
        "name another with -f");
  }
  try {
    const AtomicFile trial(path, AtomicFile::by_umask);
  } catch (const Error& error) {
    throw InputError(error.what(), "name another hostfile with -f");
  }
}

void write_fleet_hostfile(const std::string& path, const Ec2Fleet& fleet,
                          const std::vector<Host>& hosts) {
  std::string text = heading(fleet) + "\n";
  for (const Host& host : hosts) text += hostfile_line(host) + "\n";
  write_result(path, text);
}

std::string region_in_hostfile(const std::string& path, const std::string& name) {
  const std::string start = format_text("# Fleet {} in ", name);
  const std::string text = is_file(path) ? read_file(path).value_or("") : "";
  return text.starts_with(start) ? split(text.substr(start.size()), '.').front() : "";
}

void remove_fleet_hostfile(const std::string& path, const Ec2Fleet& fleet) {
  if (is_ours(path, fleet)) ::unlink(path.c_str());
}

}  // namespace clusterctl

#include "agent/facts/os_facts.hpp"

#include <sys/utsname.h>

#include "agent/facts/gpus.hpp"
#include "agent/facts/machine.hpp"
#include "agent/facts/pci.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {

OsFacts read_os_release() {
  Variables release;
  const auto text = read_file("/etc/os-release");
  for (const auto& line : split(text ? *text : read_value("/usr/lib/os-release"), '\n')) {
    const size_t equals = line.find('=');
    release[line.substr(0, equals)] =
        join(quoted_words(line.substr(equals + 1)).value_or(Strings()), " ");
  }
  const Strings kin = words(release["ID"] + " " + release["ID_LIKE"]);
  const bool is_debian = contains(kin, "debian") || contains(kin, "ubuntu");
  const bool is_redhat = contains(kin, "rhel") || contains(kin, "fedora");
  return {.os = release["ID"],
          .os_version = release["VERSION_ID"],
          .os_codename = release["VERSION_CODENAME"],
          .os_family = is_debian   ? "debian"
                       : is_redhat ? "redhat"
                                   : ""};
}

Task<OsFacts> describe_host(DescribeHost request) {
  OsFacts os_facts = read_os_release();
  utsname system{};
  ::uname(&system);
  os_facts.hostname = own_hostname();
  os_facts.address = ssh_address();
  os_facts.user = own_user_name();
  os_facts.home = home_folder();
  os_facts.boot_id = boot_id();
  os_facts.architecture = system.machine;
  os_facts.kernel = system.release;
  os_facts.has_systemd = is_folder("/run/systemd/system");
  os_facts.cpus = static_cast<int>(allowed_cpus("").size());
  os_facts.memory_mib = memory_mib("");
  const PciCensus census = count_pci_devices("");
  os_facts.nvswitches = census.nvswitches;
  os_facts.efa_devices = census.efa_devices;
  if (request.gpu_timeout_ms > 0)
    os_facts.gpu = co_await query_gpus(Duration(request.gpu_timeout_ms));
  co_return os_facts;
}

}  // namespace clusterctl

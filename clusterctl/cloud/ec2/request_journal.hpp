// EC2 may take minutes to list what it has launched. So each request is noted on this machine until
// its instances have been seen, and an `up` that was cut short is repeated under the same token.
#pragma once

#include "clusterctl/cloud/ec2/resources.hpp"
#include "common/os/fd.hpp"

namespace clusterctl {

class RequestJournal {
public:
  // Throws Error while another command here works on that fleet.
  explicit RequestJournal(const Ec2Fleet& fleet);

  // The request whose instances `fleet` does not all show yet; empty if there is none.
  std::string unsettled(const Ec2Fleet& fleet) const;
  void write(const std::string& request_json) const;
  void erase() const;

private:
  std::string path_;
  Fd lock_;
};

}  // namespace clusterctl

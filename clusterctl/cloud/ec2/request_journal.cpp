#include "clusterctl/cloud/ec2/request_journal.hpp"

#include <unistd.h>

#include <algorithm>

#include "common/os/files.hpp"
#include "common/os/self.hpp"
#include "common/wire/reflect.hpp"

namespace clusterctl {
namespace {

// An older request is listed by now if it ever will be, and its token could name ended instances.
constexpr int64_t max_delay_us = int64_t{600} * 1'000'000;

}  // namespace

RequestJournal::RequestJournal(const Ec2Fleet& fleet) {
  const std::string folder = parent_folder(expand_home(key_file("any"), home_folder()));
  if (!make_private_folders(folder)) throw_errno("cannot make " + folder);
  const std::string stem =
      format_text("{}/{}.{}", folder, fleet.name, split(fleet.region, '/').back());
  path_ = stem + ".launch";
  lock_ = try_lock(stem + ".lock");
  if (!lock_) throw Error("another clusterctl is working on fleet " + fleet.name, "wait for it");
}

std::string RequestJournal::unsettled(const Ec2Fleet& fleet) const {
  std::string text = read_file(path_).value_or("");
  const Json request = parse_json_or_null(text);
  if (!request.is_object() || wall_clock_us() - examine_file(path_).modified_us > max_delay_us) {
    return {};
  }
  const auto seen =
      std::ranges::count(fleet.instances, request.value("ClientToken", ""), &Instance::launch);
  return seen < request.value("MinCount", 0) ? text : "";
}

void RequestJournal::write(const std::string& request_json) const {
  replace_file(path_, request_json);
}

void RequestJournal::erase() const {
  ::unlink(path_.c_str());
}

}  // namespace clusterctl

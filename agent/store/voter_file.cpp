#include "agent/store/voter_file.hpp"

#include <unistd.h>

#include "agent/store/layout.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"
#include "common/text/error.hpp"
#include "common/wire/codec.hpp"

namespace clusterctl {
namespace {

std::string voter_path(const std::string& job_folder) {
  return format_text("{}/voters.{}.json", job_folder, own_hostname());
}

}  // namespace

void write_voter_record(const std::string& job_id, const VoterRecord& record) {
  std::string path;
  try {
    path = voter_path(make_store_folder("jobs/" + job_id));
    replace_file(path, Codec<VoterRecord>::encode(record) + "\n");
  } catch (const Error&) {
    ::unlink(path.c_str());
  }
}

std::optional<VoterRecord> read_voter_record(const std::string& job_id) {
  for (const auto& store : job_stores()) {
    const auto text = read_file(voter_path(store + "/" + job_id));
    try {
      if (!text) continue;
      VoterRecord record = Codec<VoterRecord>::decode(*text);
      if (record.format == VoterRecord().format && record.is_valid()) return record;
    } catch (const Error&) {
      continue;  // The other members have it too.
    }
  }
  return std::nullopt;
}

}  // namespace clusterctl

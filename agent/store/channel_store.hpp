// Copies of channels, which jobs share. They are on EC2's instance storage, or else in the home:
//
//   STORE/data/VERSION/          the files, read-only
//   STORE/data/VERSION.sealed    their number and size, once they are whole; touched at each use
//   STORE/views/JOB-ID/          links to them, for a job that sees a part or may add its own
//
// A source that changes gets a new version, so no running job sees its data change.
#pragma once

#include <set>

#include "common/async/loop.hpp"
#include "common/model/channel_requests.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// The folder is empty when this host has no such copy, whole or not.
ChannelPlace locate_channel(const std::string& version);
// A path of the user's from the home, or the copy that a plan means by it.
std::string data_folder_for(const std::string& path);
Task<ChannelPlace> prepare_channel(PrepareChannel request);
// Once it is on the disk.
Task<> mark_channel_complete(std::string version);
// Held while a copy is made.
std::string channel_lock_of(const std::string& folder);

// Gives `folder` hard links to that shard of a copy's files. Throws Error.
void link_channel(const std::string& copy, const std::string& folder, Shard shard);
void make_read_only(const std::string& folder);
// On the filesystem of that copy.
std::string make_views_folder(const std::string& copy, const std::string& job_id);

void remove_channel_views(const std::string& job_id);
// Returns the bytes that it freed.
int64_t remove_channels_except(const std::set<std::string>& versions);

}  // namespace clusterctl

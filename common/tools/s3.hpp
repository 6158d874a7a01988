// Each of these throws Error with AWS's own words.
#pragma once

#include "common/model/data_channel.hpp"
#include "common/tools/aws.hpp"

namespace clusterctl {

struct S3Object {
  std::string uri;
  int64_t bytes = 0;
  std::string etag;
};

// The object that `uri` names, or else all below it as a folder, in the order of their keys.
Task<std::vector<S3Object>> list_objects(Tool aws, std::string uri);
// Changes whenever one of them does.
std::string hash_of_objects(const std::vector<S3Object>& objects);
// Throws Error unless these are the objects that the channel's version was made of.
void require_version(const DataChannel& channel, const std::vector<S3Object>& objects);
// Why this machine cannot list `uri`, or write below it; empty when it can.
Task<std::string> why_no_s3(Variables settings, std::string uri, bool writes);

enum class Extras { keep, remove };

// Between a folder and a prefix, in either direction. Only what differs is copied.
Task<> sync_folder(Tool aws, std::string from, std::string to, Extras extras);
// The same for every file, whatever is there already. `sync_folder` would skip a file that is
// older than the object it should replace. Links are left out.
Task<> copy_objects(Tool aws, std::string from, std::string to);
// `names` are relative to `prefix`.
Task<> remove_objects(Tool aws, std::string prefix, Strings names);
// The same names, into `folder`. In sorted order, few prefixes need to be listed for them.
Task<> download_objects(Tool aws, std::string prefix, Strings names, std::string folder);
// A file to an object, or an object to a file or into "FOLDER/".
Task<> copy_object(Tool aws, std::string from, std::string to);

}  // namespace clusterctl

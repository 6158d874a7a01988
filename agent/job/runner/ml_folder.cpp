#include "agent/job/runner/ml_folder.hpp"

#include <unistd.h>

#include <algorithm>

#include "agent/job/runner/sagemaker_setting.hpp"
#include "agent/store/code_store.hpp"
#include "agent/store/layout.hpp"
#include "agent/store/output_store.hpp"
#include "common/os/files.hpp"
#include "common/text/error.hpp"

namespace clusterctl {
namespace {

void make_folder(const std::string& path) {
  if (!make_private_folders(path)) throw_errno("cannot make " + path, "free some space there");
}

// With targets relative to the folder.
std::vector<Mount> parts_of(const StartRunner& start, const std::vector<Mount>& channels) {
  const JobRequest& request = start.job.request;
  const std::string files = outputs_of(make_job_folder(start.job.id));
  std::vector<Mount> parts;
  for (const char* name : {"model", "output/data", "output/intermediate", "checkpoints"}) {
    make_folder(files + "/" + name);
  }
  for (const char* name : {"model", "output", "checkpoints"}) {
    parts.push_back({files + "/" + name, name});
  }
  if (!request.snapshot.empty()) {
    parts.push_back({unpack_snapshot(start.job.id, request.snapshot), "code"});
  } else if (request.image.empty()) {
    parts.push_back({start.host.folder, "code"});
  }
  for (const Mount& channel : channels) {
    parts.push_back({channel.source, "input/data/" + channel.target, channel.is_read_only});
  }
  return parts;
}

std::string failure_file(const JobRequest& request, const TempDirs& temp_dirs) {
  return ml_folder(request, temp_dirs) + "/output/failure";
}

}  // namespace

std::string ml_folder(const JobRequest& request, const TempDirs& temp_dirs) {
  return request.image.empty() ? temp_dirs.files + "/ml" : std::string(sagemaker_root);
}

std::vector<Mount> make_ml_folder(const StartRunner& start, const TempDirs& temp_dirs,
                                  const std::vector<Mount>& channels) {
  const std::string folder = temp_dirs.files + "/ml";
  make_folder(folder + "/input/config");
  make_folder(folder + "/input/data");
  std::vector<Mount> parts = parts_of(start, channels);
  if (start.job.request.image.empty()) {
    for (const Mount& part : parts) {
      const std::string link = folder + "/" + part.target;
      if (::symlink(part.source.c_str(), link.c_str()) != 0) throw_errno("cannot make " + link);
    }
    return {};
  }
  // One by one, so that an image's own /opt/ml/code stays.
  parts.push_back({folder + "/input", "input"});
  for (Mount& part : parts) {
    make_folder(folder + "/" + part.target);
    part.target = format_text("{}/{}", sagemaker_root, part.target);
  }
  return parts;
}

Variables furnish_ml_folder(const Job& job, int index, const HostSpec& host,
                            const TempDirs& temp_dirs) {
  const std::string root = ml_folder(job.request, temp_dirs);
  ::unlink(failure_file(job.request, temp_dirs).c_str());
  Variables variables = {{"CLUSTERCTL_MODEL_FOLDER", root + "/model"},
                         {"CLUSTERCTL_OUTPUT_FOLDER", root + "/output/data"},
                         {"CLUSTERCTL_CHECKPOINT_FOLDER", root + "/checkpoints"}};
  for (const DataChannel& channel : job.request.channels) {
    std::string name = upper(channel.name);
    std::ranges::replace_if(name, [](char letter) { return letter == '-' || letter == '.'; }, '_');
    variables["CLUSTERCTL_CHANNEL_" + name] = root + "/input/data/" + channel.name;
  }
  if (!job.request.sagemaker) return variables;
  SageMakerSetting setting = sagemaker_setting(
      job, {index, root, host.interface, static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN))});
  for (const auto& [name, content] : setting.config_files) {
    replace_file(root + "/input/config/" + name, content);
  }
  variables.merge(setting.variables);
  return variables;
}

std::string stated_failure(const JobRequest& request, const TempDirs& temp_dirs) {
  constexpr size_t longest = 1024;
  if (!request.sagemaker) return {};
  return join(words(read_file(failure_file(request, temp_dirs), longest).value_or("")), " ");
}

}  // namespace clusterctl

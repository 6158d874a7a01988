#include "agent/job/output/archives.hpp"

#include <algorithm>
#include <filesystem>

#include "agent/store/job_files.hpp"
#include "common/model/channel_requests.hpp"
#include "common/os/files.hpp"
#include "common/tools/tool.hpp"

namespace clusterctl {
namespace {

namespace fs = std::filesystem;

const std::map<FileKind, const char*> trainer_names = {
    {FileKind::weights, "model/last.safetensors"},
    {FileKind::best, "model/best.safetensors"},
    {FileKind::classes, "model/classes.txt"},
    {FileKind::timeline, "output/data/timeline.json"}};

// The members lie at the top, without "./", as in SageMaker's archives.
Task<> pack_folder(std::string content, std::string archive) {
  make_private_folders(content);
  std::string names;
  for (const auto& name : list_folder(content)) names += name + '\0';
  replace_file(content + ".names", names);
  // The best weights may be a link to the last, and each must unpack without the other.
  const Strings arguments = {"-czf",   archive, "--hard-dereference", "-C", content,
                             "--null", "-T",    content + ".names"};
  co_await run_tool(require_tool("tar", "install tar and gzip"), arguments, transfer_limit);
}

}  // namespace

Task<> add_trainer_results(Job job, std::string merged) {
  std::vector<JobFile> files = list_job_files({job.id, log_folder_of(job)}).files;
  std::ranges::stable_sort(files, std::greater<>(), &JobFile::number);
  make_private_folders(merged + "/model");
  make_private_folders(merged + "/output/data");
  std::string metrics;
  for (const JobFile& file : files) {
    if (file.kind == FileKind::metrics) metrics += read_file(file.path).value_or("");
    if (!trainer_names.contains(file.kind)) continue;
    const std::string place = merged + "/" + trainer_names.at(file.kind);
    if (is_file(place)) continue;
    std::error_code not_linked;
    fs::create_hard_link(file.path, place, not_linked);
    if (not_linked) fs::copy_file(file.path, place);
    co_await yield();
  }
  replace_file(merged + "/output/data/metrics.jsonl", metrics);
}

Task<> pack_archives(std::string merged, std::string folder) {
  const std::string draft = merged + "/archives";
  make_private_folders(draft);
  co_await pack_folder(merged + "/model", format_text("{}/{}", draft, model_archive));
  co_await pack_folder(merged + "/output/data", format_text("{}/{}", draft, output_archive));
  fs::rename(draft, folder);
}

}  // namespace clusterctl

#include "clusterctl/job/plan/program.hpp"

namespace clusterctl {
namespace {

// The "train.py" of "python -u train.py". Empty wherever that is not certain.
std::string script_of(const Strings& program) {
  const std::string name = split(program[0], '/').back();
  if (!name.starts_with("python") && name != "bash" && name != "sh") return {};
  const size_t at = program.size() > 1 && program[1] == "-u" ? 2 : 1;
  if (at == program.size() || program[at].starts_with('-')) return {};
  return program[at].ends_with(".py") || program[at].ends_with(".sh") ? program[at] : "";
}

bool is_in_workdir(const std::string& path, const JobRequest& request) {
  return !request.workdir.empty() && !path.empty() && !path.starts_with('/') &&
         !path.starts_with('~');
}

}  // namespace

std::optional<WantedProgram> wanted_on_hosts(const JobRequest& request) {
  if (request.runs_trainer()) return std::nullopt;
  WantedProgram wanted{request.program[0], script_of(request.program), request.folder, request.mpi};
  if (!request.image.empty())
    wanted.folder = request.sagemaker ? format_text("{}/code", sagemaker_root) : "";
  if (contains(wanted.name, "/") && is_in_workdir(wanted.name, request)) wanted.name.clear();
  if (is_in_workdir(wanted.script, request)) wanted.script.clear();
  return wanted;
}

Strings files_wanted_in_workdir(const JobRequest& request) {
  if (request.runs_trainer()) return {};
  Strings files = {script_of(request.program)};
  if (contains(request.program[0], "/")) files.push_back(request.program[0]);
  std::erase_if(files, [&](const std::string& file) { return !is_in_workdir(file, request); });
  return files;
}

void add_interpreter(Strings& program) {
  if (program[0].ends_with(".py")) program.insert(program.begin(), "python3");
  if (program[0].ends_with(".sh")) program.insert(program.begin(), "sh");
}

}  // namespace clusterctl

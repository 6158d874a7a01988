#include "clusterctl/job/plan/launchers.hpp"

#include <algorithm>

#include "common/text/error.hpp"

namespace clusterctl {
namespace {

// Empty if it is none.
std::string launcher_of(const Strings& program) {
  std::string name = split(program[0], '/').back();
  const std::string next = program.size() > 1 ? program[1] : "";
  if (name.starts_with("python")) {
    const auto flag = std::ranges::find_if(
        program.begin() + 1, program.end(),
        [](const auto& word) { return word == "-m" || !word.starts_with('-'); });
    const std::string module = program.end() - flag > 1 && *flag == "-m" ? flag[1] : "";
    if (module == "torch.distributed.run" || module == "torch.distributed.launch")
      return "torchrun";
    return module == "accelerate.commands.launch" ? "accelerate launch" : "";
  }
  if ((name == "accelerate" && next == "launch") || (name == "uv" && next == "run"))
    return name + " " + next;
  return contains({"torchrun", "deepspeed", "horovodrun", "mpirun", "mpiexec"}, name) ? name : "";
}

std::string without_launcher(const Strings& program) {
  const auto script =
      std::ranges::find_if(program, [](const auto& word) { return word.ends_with(".py"); });
  return "-- python " + (script == program.end() ? "SCRIPT" : shell_line({script, program.end()}));
}

}  // namespace

void settle_launcher(JobRequest& request) {
  const std::string launcher = launcher_of(request.program);
  const std::string plain = without_launcher(request.program);
  if (launcher == "uv run" && !request.requirements.empty()) {
    throw InputError("uv run would build a second environment on each host",
                     "--requirements has the packages, so end the command with " + plain);
  }
  const bool is_one_process = request.gpus == 1 || request.procs == 1;
  if (launcher.empty() || launcher == "uv run" || request.per_node ||
      request.has_independent_ranks || is_one_process) {
    return;
  }
  const bool is_torchrun = launcher == "torchrun";
  if (is_torchrun && !request.procs && !request.procs_per_host && !request.mpi) {
    request.per_node = true;
    return;
  }
  const bool uses_mpi = launcher.starts_with("mpi") || launcher == "horovodrun";
  throw InputError(
      format_text("{} would run in each rank, and each would form a world of its own", launcher),
      format_text("launch starts the ranks itself, so end the command with {}{}{}",
                  uses_mpi && !request.mpi ? "--mpi " : "", plain,
                  is_torchrun ? "; or add --per-node" : ""));
}

}  // namespace clusterctl

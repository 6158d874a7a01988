#include "clusterctl/health/rules/checks.hpp"
#include "clusterctl/health/rules/outliers.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

const std::string send_it = "send your code with --workdir, or give a path that every host has";

Finding missing(const ProgramFacts& program, const std::string& environment) {
  const std::string& name = program.wanted.name;
  Finding finding{.check = "program.missing", .blocks_job = true};
  if (contains(name, "/")) {
    finding.message = format_text("{} is not an executable file{}", name,
                                  name.starts_with('/') ? "" : " in " + program.folder);
    finding.fix = send_it;
  } else {
    finding.message = format_text("{} is not on the PATH of {}", name,
                                  environment.empty() ? "an SSH command" : environment);
    finding.fix =
        contains({"uv", "poetry", "pixi", "pdm"}, name)
            ? "run python instead, and name the project's packages with --requirements FILE"
        : program.interactive_path.empty()
            ? "send it with --requirements FILE, or name an environment that holds it with --env"
            : format_text("your interactive shell finds {}; name its environment with --env",
                          program.interactive_path);
  }
  return finding;
}

// "Open MPI 4.1.6" and "4.1.2" agree, since a major release keeps its interface.
bool suits(const std::string& library, const std::string& mpirun_version) {
  return library.starts_with("Open MPI " + split(mpirun_version, '.').front() + ".");
}

}  // namespace

void check_program(HostReport& report) {
  const EnvironmentFacts& environment = report.facts->environment;
  if (!environment.program) return;
  const ProgramFacts& program = *environment.program;
  if (program.path.empty() && !program.wanted.name.empty() && !environment.lacks_bundle) {
    report.findings.push_back(missing(program, environment.location));
  } else if (!program.interactive_path.empty()) {
    report.findings.push_back({"program.interactive", Severity::warn,
                               format_text("ranks run {}, while your interactive shell runs {}",
                                           program.path, program.interactive_path),
                               "if you meant that one, name its environment with --env"});
  }
  if (program.script_is_missing) {
    const std::string& script = program.wanted.script;
    report.findings.push_back({"program.script", Severity::warn,
                               format_text("there is no {}{}", script,
                                           script.starts_with('/') ? "" : " in " + program.folder),
                               send_it, true});
  }
  if (program.mpi_library.empty() || environment.mpi_version.empty() ||
      suits(program.mpi_library, environment.mpi_version)) {
    return;
  }
  report.findings.push_back(
      {"mpi.library", Severity::warn,
       format_text("{} uses {}, but {} is Open MPI {}, so every rank might take itself for rank 0",
                   program.path, program.mpi_library, environment.mpirun, environment.mpi_version),
       "build or install it for that Open MPI, or name an environment that has both with --env",
       true});
}

void compare_scripts(Reports& reports) {
  std::vector<Reading> hashes;
  for (auto& report : reports) {
    const auto& program = report.facts ? report.facts->environment.program : std::nullopt;
    if (program && !program->script_hash.empty()) hashes.push_back({&report, program->script_hash});
  }
  for (const auto& outlier : outliers_of(hashes)) {
    const WantedProgram& wanted = outlier.host->facts->environment.program->wanted;
    outlier.host->findings.push_back(
        {"program.differs", Severity::fail,
         format_text("its {} differs from that of {}",
                     wanted.script.empty() ? wanted.name : wanted.script,
                     counted(outlier.usual_hosts, "other host")),
         "send your code with --workdir, so that all hosts run the same"});
  }
}

}  // namespace clusterctl

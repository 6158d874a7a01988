#include <algorithm>

#include "clusterctl/health/rules/checks.hpp"
#include "clusterctl/health/rules/outliers.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

bool is_new_enough(const std::string& version, bool for_trainer) {
  return parse_integer(split(version, '.').front()) >= 5 ||
         (!for_trainer && version.starts_with("4.1."));
}

Finding lacks(std::string check, std::string message, std::string fix) {
  return {std::move(check), Severity::warn, std::move(message), std::move(fix), true};
}

void check_trainer(const EnvironmentFacts& facts, std::vector<Finding>& findings) {
  if (facts.trainer.empty()) {
    findings.push_back(
        lacks("trainer.missing",
              facts.location.empty() ? "clusterctl-trainer is not installed"
                                     : "clusterctl-trainer is not in " + facts.location,
              "run clusterctl bootstrap, or name an environment that holds it with --env"));
  } else if (facts.trainer_is_outdated) {
    findings.push_back({"trainer.outdated", Severity::warn,
                        facts.trainer + " comes from another build of clusterctl",
                        "run clusterctl bootstrap"});
  } else if (facts.trainer_outside_environment) {
    findings.push_back({"trainer.outside_environment", Severity::warn,
                        format_text("clusterctl-trainer is not in {}, so {} is used",
                                    facts.location, facts.trainer),
                        "put it on that environment's PATH, unless this is the one you want"});
  }
  if (!facts.missing_libraries.empty()) {
    findings.push_back(
        lacks("trainer.libraries",
              "the trainer cannot load " + join_some(facts.missing_libraries, ", ", 4),
              "run clusterctl bootstrap, or name the environment that it was built in with --env"));
  }
}

void check_mpi(const EnvironmentFacts& facts, std::vector<Finding>& findings) {
  const std::string install =
      format_text("{}, or name an environment that holds Open MPI 5 with --env",
                  facts.program ? "install it there" : "run clusterctl bootstrap");
  if (facts.mpirun.empty()) {
    findings.push_back(lacks("mpi.missing", "mpirun was not found", install));
  } else if (facts.mpi_version.empty()) {
    findings.push_back(
        lacks("mpi.vendor", facts.mpirun + " does not run, or is not Open MPI's", install));
  } else if (!is_new_enough(facts.mpi_version, !facts.program)) {
    findings.push_back(
        lacks("mpi.old",
              format_text("{} is Open MPI {}, and {} or later", facts.mpirun, facts.mpi_version,
                          facts.program ? "--mpi needs 4.1" : "train needs 5"),
              install));
  } else if (facts.mpi_daemon.empty()) {
    findings.push_back(
        lacks("mpi.daemon",
              format_text("{}, Open MPI's daemon, is neither beside {} nor on PATH",
                          facts.mpi_version.starts_with("4.") ? "orted" : "prted", facts.mpirun),
              "reinstall Open MPI there; some distributions package prted as prrte"));
  }
}

}  // namespace

void check_environment(HostReport& report) {
  const EnvironmentFacts& facts = report.facts->environment;
  if (!facts.error.empty()) {
    report.findings.push_back({"environment", Severity::fail, facts.error, facts.fix, true});
    return;
  }
  if (!check_image(report) || facts.lacks_bundle) return;
  if (!facts.program) check_trainer(facts, report.findings);
  if (!facts.program || facts.program->wanted.with_mpi) check_mpi(facts, report.findings);
}

void excuse_unused_trainer(Reports& reports) {
  const auto has_trainer = [](const HostReport& report) {
    return report.facts && !report.facts->environment.trainer.empty();
  };
  if (std::ranges::any_of(reports, has_trainer)) return;
  for (HostReport& report : reports) {
    // An environment that the user names may be one for launch --mpi.
    const bool is_named = report.facts && !report.facts->environment.location.empty();
    std::erase_if(report.findings, [&](const Finding& one) {
      return one.check.starts_with("mpi.") && (!is_named || one.check == "mpi.missing");
    });
    for (Finding& finding : report.findings) {
      if (finding.check != "trainer.missing") continue;
      finding = {finding.check, Severity::skipped, "the built-in trainer is not installed",
                 "launch does not need it; before train, run clusterctl bootstrap"};
    }
  }
}

void compare_mpi(Reports& reports) {
  std::vector<Reading> versions;
  for (auto& report : reports) {
    if (!report.facts || report.facts->environment.mpi_version.empty()) continue;
    versions.push_back({&report, report.facts->environment.mpi_version});
  }
  for (const auto& outlier : outliers_of(versions)) {
    outlier.host->findings.push_back(
        {"mpi.version", Severity::fail,
         format_text("its Open MPI is {}, against {} on {}", outlier.value, outlier.usual,
                     counted(outlier.usual_hosts, "other host")),
         "install Open MPI " + outlier.usual + " there: versions cannot be mixed", true});
  }
}

}  // namespace clusterctl

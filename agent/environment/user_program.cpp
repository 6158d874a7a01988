#include "agent/environment/user_program.hpp"

#include "agent/environment/programs.hpp"
#include "agent/environment/shell.hpp"
#include "common/async/child.hpp"
#include "common/digest/digest.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"
#include "common/wire/codec_definition.hpp"

namespace clusterctl {
namespace {

constexpr const char* ask_mpi4py =
    "import mpi4py; mpi4py.rc.initialize = False; from mpi4py import MPI;"
    "name, version = MPI.get_vendor(); print(name, '%d.%d.%d' % version)";

constexpr const char* list_packages = R"(
import importlib.metadata, json, sys
named = [(one.metadata, one) for one in importlib.metadata.distributions()]
print(json.dumps({"version": "%d.%d" % sys.version_info[:2], "packages": [
    {"name": about["Name"], "version": about["Version"], "requirements": one.requires or []}
    for about, one in named if about and about.get("Name") and about.get("Version")]}))
)";

Task<InstalledPython> describe_python(std::string program, Variables variables, Duration limit) {
  const Command ask{.arguments = {program, "-c", list_packages}, .variables = variables};
  const Captured run = co_await capture(ask, limit);
  if (!run.status.ok()) {
    throw Error(
        format_text("{} cannot list its packages: {}", program, last_line(run.error_output)),
        "--requirements adds packages only to Python 3.8 or later");
  }
  co_return Codec<InstalledPython>::decode(split(trim(run.output), '\n').back());
}

std::string from_folder(const std::string& path, const std::string& folder) {
  return from_home(expand_home(path, home_folder()), folder);
}

Task<std::string> mpi_library_of(std::string program, Variables variables, Duration limit) {
  if (split(program, '/').back().starts_with("python")) {
    const Command ask{.arguments = {program, "-c", ask_mpi4py}, .variables = variables};
    const Captured run = co_await capture(ask, limit);
    co_return run.status.ok() ? last_line(run.output) : "";
  }
  const Variables libraries = co_await libraries_of(program, variables, limit);
  for (const auto& [name, path] : libraries) {
    // MPICH shares its interface, and so this name, with Intel MPI and MVAPICH.
    if (name.starts_with("libmpich.so") || name == "libmpi.so.12") co_return "MPICH";
  }
  co_return "";
}

}  // namespace

Task<ProgramFacts> find_user_program(WantedProgram wanted, Environment environment,
                                     Duration limit) {
  ProgramFacts facts{.wanted = wanted};
  // It may be another user's home, which cannot be entered.
  facts.folder =
      !wanted.folder.empty() && is_folder(wanted.folder + "/.") ? wanted.folder : home_folder();
  if (contains(wanted.name, "/")) {
    const std::string path = from_folder(wanted.name, facts.folder);
    if (is_executable(path)) facts.path = path;
  } else if (!wanted.name.empty()) {
    facts.path = find_program(wanted.name, environment.variables["PATH"]);
    if (environment.location.empty()) {
      Variables interactive = co_await interactive_variables();
      facts.interactive_path = find_program(wanted.name, interactive["PATH"]);
      if (real_path(facts.interactive_path) == real_path(facts.path))
        facts.interactive_path.clear();
    }
  }
  facts.script_is_missing =
      !wanted.script.empty() && !is_file(from_folder(wanted.script, facts.folder));
  const std::string script =
      wanted.script.empty() ? facts.path : from_folder(wanted.script, facts.folder);
  // A program that was installed, such as torchrun, names its own interpreter in its first line.
  if (!wanted.script.empty() || (contains(wanted.name, "/") && read_file(script, 2) == "#!")) {
    const std::string text = is_file(script) ? read_file(script).value_or("") : "";
    const size_t body = text.starts_with("#!") ? std::min(text.find('\n'), text.size()) : 0;
    if (!text.empty()) facts.script_hash = to_hex(sha256(text.substr(body)));
  }
  if (wanted.with_mpi && !facts.path.empty()) {
    facts.mpi_library = co_await mpi_library_of(facts.path, environment.variables, limit);
  }
  if (wanted.lists_packages && !facts.path.empty()) {
    facts.python = co_await describe_python(facts.path, environment.variables, limit);
  }
  co_return facts;
}

}  // namespace clusterctl

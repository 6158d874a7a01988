#include "agent/job/runner/mpi_stubs.hpp"

#include <algorithm>

#include "agent/link/local_socket.hpp"
#include "agent/link/messages.hpp"
#include "common/os/self.hpp"

namespace clusterctl {

Strings daemon_arguments(const Strings& shell_words) {
  const auto daemon = std::ranges::find_if(shell_words, [](const std::string& word) {
    return word.ends_with("prted") || word.ends_with("orted");
  });
  if (daemon == shell_words.end()) throw Error("mpirun asked for neither prted nor orted");
  Strings arguments;
  for (auto word = daemon + 1; word != shell_words.end(); ++word) {
    if (*word == "--daemonize") {
      // It stays the runner's child, which orted does unless it is told otherwise.
      if (daemon->ends_with("prted")) arguments.emplace_back("--leave-session-attached");
    } else if (word->size() >= 2 && word->starts_with('"') && word->ends_with('"')) {
      arguments.push_back(word->substr(1, word->size() - 2));
    } else if (*word != ")") {
      arguments.push_back(*word);
    }
  }
  return arguments;
}

Task<int> run_ssh_stub(Strings arguments) {
  std::optional<int64_t> index;
  if (!arguments.empty() && arguments[0].starts_with(mpi_host_prefix)) {
    index = parse_integer(arguments[0].substr(mpi_host_prefix.size()));
  }
  const auto runner = connect_own_user(control_socket_name(variable(run_variable), 0));
  if (!index || !runner) throw Error("mpirun asked for a host that is not in a running job");
  const StartDaemon request{static_cast<int>(*index), daemon_arguments(arguments)};
  co_await within(answer_limit, runner->ask(request));
  co_return 0;
}

Task<int> run_rank_stub() {
  const int rank = static_cast<int>(parse_integer(variable("OMPI_COMM_WORLD_RANK")).value_or(-1));
  const auto runner = connect_own_user(rank_socket_name(variable(run_variable), rank));
  if (!runner) {
    throw Error(
        format_text("mpirun put rank {} on {}, where the plan has no such rank; does "
                    "--mpi-options change the mapping?",
                    rank, own_hostname()));
  }
  const StartRank request{all_variables()};
  co_await runner->ask(request);
  co_return 0;
}

}  // namespace clusterctl

#include "clusterctl/cli/parser.hpp"
#include "clusterctl/cli/values.hpp"
#include "clusterctl/ui/terminal.hpp"

namespace clusterctl {
namespace {

class CompletionCommand final : public Subcommand {
public:
  Options options() override { return {{"SHELL", &shell_, "", "bash, zsh or fish"}}; }

  void validate() override {
    require_input(!shell_.empty(), "SHELL is required", "give bash, zsh or fish");
  }

  Task<int> run() override {
    Console::results().write(completion_script(describe_commands(), shell_));
    co_return exit_success;
  }

private:
  std::string shell_;
};

class ManualCommand final : public Subcommand {
public:
  Task<int> run() override {
    Console::results().write(man_page(describe_commands(), CLUSTERCTL_VERSION));
    co_return exit_success;
  }
};

}  // namespace

const SubcommandInfo completion_command{
    .name = "completion",
    .purpose = "Print the script that completes commands and options",
    .example = "completion bash",
    .make = make_subcommand<CompletionCommand>,
    .host_use = HostUse::none,
    .has_json = false};

const SubcommandInfo manual_command{.name = "manual",
                                    .purpose = "Print the man page",
                                    .example = "manual | man -l -",
                                    .make = make_subcommand<ManualCommand>,
                                    .host_use = HostUse::none,
                                    .has_json = false};

}  // namespace clusterctl

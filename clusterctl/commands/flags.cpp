#include "clusterctl/commands/flags.hpp"

#include <CLI/CLI.hpp>

#include "clusterctl/commands/values.hpp"
#include "common/model/enum_name.hpp"
#include "common/model/requests.hpp"
#include "common/model/trainer_options.hpp"
#include "common/text/error.hpp"
#include "common/text/printable.hpp"

namespace clusterctl {
namespace {

constexpr int most_ranks = 1'000'000;

class Parser {
public:
  Parser() {
    app_.set_version_flag("--version", "clusterctl " CLUSTERCTL_VERSION);
    app_.require_subcommand(0, 1);
    declare_check();
    declare_train();
    declare_tail();
    declare_job_commands();
    declare_resume();
    declare_fetch();
  }

  std::optional<Flags> parse(int argc, const char* const* argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return std::nullopt;
    } catch (const CLI::ParseError& error) {
      const auto chosen = app_.get_subcommands();
      throw InputError(error.what(), compose("see clusterctl {}--help",
                                             chosen.empty() ? "" : chosen[0]->get_name() + " "));
    }
    if (app_.get_subcommands().empty()) {
      throw InputError("no command was given",
                       "start with clusterctl check HOSTFILE, or see clusterctl --help");
    }
    convert();
    return flags_;
  }

private:
  // Each use of the flag takes one value, so that a job's name after it stays the job's name.
  static CLI::Option* repeatable(CLI::Option* option) { return option->allow_extra_args(false); }

  CLI::App* command(Verb verb, const char* name, const char* purpose, const char* example) {
    CLI::App* app = app_.add_subcommand(name, purpose);
    app->footer(std::string("Example: clusterctl ") + example);
    app->callback([this, verb] { flags_.verb = verb; });
    app->add_flag("--json", flags_.json, "print the result as JSON");
    app->option_defaults()->group("Hosts");
    app->add_option("-f,--hostfile", flags_.hosts.hostfile, "the hostfile (default: ./hosts)")
        ->type_name("FILE");
    repeatable(app->add_option("-w,--hosts", flags_.hosts.only,
                               "only these hosts, in the hostfile or not"))
        ->type_name("LIST");
    repeatable(app->add_option("-x,--exclude", flags_.hosts.excluded, "not these hosts"))
        ->type_name("LIST");
    app->add_option("--timeout", timeout_s_,
                    "seconds for each host's login (default: 10) and answer (30)")
        ->type_name("SECONDS");
    app->add_option("-l,--user", flags_.fleet.user,
                    "log in as this user where the hostfile names none")
        ->type_name("USER");
    repeatable(app->add_option("-i,--identity", flags_.fleet.identity_files,
                               "a private key to offer first"))
        ->type_name("FILE");
    app->add_option("-F,--ssh-config", flags_.fleet.ssh_config,
                    "use this in place of ~/.ssh/config")
        ->type_name("FILE");
    app->add_option("--transport", transport_, "auto, libssh2, or the system's ssh")
        ->type_name("NAME");
    app->add_flag("-v,--verbose", flags_.verbose, "show each step of reaching each host");
    app->option_defaults()->group("OPTIONS");
    return app;
  }

  void add_environment(CLI::App* app) {
    app->add_option("--env", flags_.environment,
                    "conda:NAME, a conda or venv folder, or a script to source")
        ->type_name("ENV");
  }

  void add_launch_flags(CLI::App* app, const std::string& default_gpus) {
    app->add_option("--gpus", flags_.train.gpus, "how many GPUs (default: " + default_gpus + ")")
        ->type_name("N");
    app->add_option("--procs", flags_.train.procs, "how many CPU ranks")
        ->type_name("N")
        ->excludes("--gpus");
    app->add_flag("--detach", flags_.detach, "return once the job runs, and print its id");
    app->add_flag("--dry-run", flags_.dry_run,
                  "print the plan and the mpirun line, and start nothing");
  }

  void add_job(CLI::App* app) {
    app->add_option("JOB", flags_.job, "an id or a name (default: the newest job)")->type_name("");
  }

  void declare_check() {
    CLI::App* app = command(Verb::check, "check", "Report the health of each host",
                            "check hosts --env conda:train");
    app->add_option("HOSTFILE", flags_.hosts.hostfile, "the same as -f")
        ->type_name("")
        ->excludes("--hostfile");
    add_environment(app);
    app->add_flag("--details", flags_.details, "list every GPU and interface of every host");
  }

  void declare_train() {
    CLI::App* app =
        command(Verb::train, "train", "Check the hosts, plan a training job, and run it",
                "train --gpus 64 --synthetic");
    TrainRequest& train = flags_.train;
    add_launch_flags(app, "every free one");
    add_environment(app);
    app->add_option("--name", train.name, "a name to use in place of the job's id")
        ->type_name("NAME");

    repeatable(
        app->add_option("--interface", train.interfaces, "use only these interfaces or subnets"))
        ->delimiter(',')
        ->type_name("LIST");
    repeatable(app->add_option("--setenv", assignments_, "set a variable for every rank"))
        ->type_name("NAME=VALUE");
    app->add_option("--mpi-options", mpi_options_, "more options for mpirun, as one word")
        ->type_name("TEXT");

    app->option_defaults()->group("Trainer");
    app->add_option("--recipe", train.recipe,
                    "standard, or large-batch (the default for real data from 128 GPUs on)")
        ->type_name("NAME");
    for (const auto& option : trainer_options) {
      const std::string flag(option.name);
      const std::string help(option.help);
      if (option.value_name.empty()) {
        app->add_flag_callback(flag, [&train, flag] { train.trainer_options[flag]; }, help);
      } else {
        const auto store = [&train, flag](const std::string& value) {
          train.trainer_options[flag] = value;
        };
        app->add_option_function<std::string>(flag, store, help)
            ->type_name(std::string(option.value_name));
      }
    }
  }

  void declare_tail() {
    CLI::App* app = command(Verb::tail, "tail", "Follow the logs of all ranks, merged by time",
                            "tail --rank 0-7 --grep 'NCCL|error'");
    add_job(app);
    app->add_option("-n,--lines", lines_, "begin with the last N lines, or all (default: 100)")
        ->type_name("N");
    app->add_flag("--no-follow", flags_.no_follow, "stop at the end of what is written");
    repeatable(app->add_option("--rank", ranks_, "only these ranks"))->type_name("LIST");
    repeatable(app->add_option("--host", flags_.only_hosts, "only these hosts' ranks"))
        ->type_name("LIST");
    app->add_option("--grep", flags_.pattern, "only lines that match a regular expression")
        ->type_name("RE");
    app->add_flag("-t,--timestamps", flags_.timestamps, "show when each line was written");
    app->add_option("--file", flags_.file, "follow this file on every host, instead of a job")
        ->type_name("PATH")
        ->excludes("JOB")
        ->excludes("--rank");
  }

  void declare_job_commands() {
    command(Verb::ps, "ps", "List the newest jobs", "ps --all")
        ->add_flag("-a,--all", flags_.all, "list every job, not only the newest 20");
    add_job(command(Verb::status, "status", "Show a job's state and progress, or why it failed",
                    "status --json"));
    add_job(command(Verb::wait, "wait", "Wait for a job to end, and exit with its result",
                    "wait nightly"));
    CLI::App* stop = command(Verb::stop, "stop", "End a job and all its processes", "stop nightly");
    add_job(stop);
    stop->add_flag("--dry-run", flags_.dry_run, "show the job that would be stopped");
    stop->add_option("--grace", grace_s_,
                     "seconds that ranks get to save a checkpoint (default: 10)")
        ->type_name("SECONDS");
  }

  void declare_resume() {
    CLI::App* app = command(Verb::resume, "resume", "Run a job on from its newest checkpoint",
                            "resume nightly --detach");
    add_job(app);
    add_launch_flags(app, "as many as before");
    app->add_flag_callback(
        "--clear-log", [this] { flags_.train.trainer_options["--clear-log"]; },
        "delete its checkpoints, and start afresh");
  }

  void declare_fetch() {
    CLI::App* app = command(Verb::fetch, "fetch", "Copy a job's weights, metrics and logs here",
                            "fetch nightly -o results");
    add_job(app);
    app->add_option("-o,--output", flags_.output, "the folder for them (default: ./JOB-ID)")
        ->type_name("DIR");
  }

  void convert_fleet_options() {
    FleetOptions& fleet = flags_.fleet;
    const auto transport = enum_named<Transport>(transport_ == "system" ? "ssh" : transport_);
    if (!transport || transport == Transport::local) {
      throw InputError(compose("--transport: '{}' is not a transport", transport_),
                       "give auto, libssh2 or ssh");
    }
    fleet.transport = *transport;
    if (timeout_s_) fleet.timeout = parse_seconds("--timeout", *timeout_s_, 0.1);
    if (!fleet.ssh_config.empty()) check_readable("--ssh-config", fleet.ssh_config);
    for (const auto& file : fleet.identity_files) check_readable("--identity", file);
  }

  void check_rank_count() const {
    const int ranks = flags_.train.gpus.value_or(flags_.train.procs.value_or(1));
    if (ranks < 1 || ranks > most_ranks) {
      throw InputError(compose("{} is not a number of ranks", ranks),
                       compose("give 1 to {}", most_ranks));
    }
  }

  void convert_train_options() {
    TrainRequest& train = flags_.train;
    Variables& options = train.trainer_options;
    check_job_name(train.name);
    check_trainer_options(options);
    check_recipe(train.recipe);
    if (options.contains("--data")) options["--data"] = absolute_if_here(options["--data"]);
    if (options.contains("--weights"))
      train.weights_source = absolute_if_here(options["--weights"]);
    train.environment = flags_.environment;
    train.variables = parse_assignments(assignments_);
    train.mpi_options = parse_quoted_words("--mpi-options", mpi_options_);
  }

  void convert() {
    convert_fleet_options();
    flags_.environment = resolve_environment(flags_.environment);
    flags_.last_lines = parse_line_count(lines_);
    flags_.ranks = parse_ranks(ranks_);
    flags_.grace = parse_seconds("--grace", grace_s_, 0);
    check_rank_count();
    if (flags_.verb == Verb::train) convert_train_options();
  }

  CLI::App app_{
      "Takes machines with nothing but sshd to a checked, running, watchable training job.",
      "clusterctl"};
  Flags flags_;
  std::optional<double> timeout_s_;
  std::string transport_ = "auto";
  double grace_s_ = default_grace_ms / 1000.0;
  Strings assignments_;
  std::string mpi_options_;
  std::string lines_ = "100";
  Strings ranks_;
};

}  // namespace

std::optional<Flags> parse_flags(int argc, const char* const* argv) {
  // Arguments travel as JSON, which would change such bytes without a word.
  for (int i = 1; i < argc; ++i) {
    if (!is_utf8(argv[i]))
      throw InputError(compose("argument {} is not UTF-8", i), "spell it in UTF-8");
  }
  return Parser().parse(argc, argv);
}

}  // namespace clusterctl

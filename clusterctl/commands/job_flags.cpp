#include "clusterctl/commands/command_tree.hpp"
#include "common/model/trainer_options.hpp"

namespace clusterctl {
namespace {

void add_environment(CommandTree& tree, CLI::App* app) {
  app->add_option("--env", tree.flags.environment,
                  "conda:NAME, a conda or venv folder, or a script to source")
      ->type_name("ENV");
}

void add_launch_flags(CommandTree& tree, CLI::App* app, const std::string& default_gpus) {
  app->add_option("--gpus", tree.flags.request.gpus,
                  "how many GPUs (default: " + default_gpus + ")")
      ->type_name("N");
  app->add_option("--procs", tree.flags.request.procs, "how many CPU ranks")
      ->type_name("N")
      ->excludes("--gpus");
  app->add_flag("--detach", tree.flags.detach, "return once the job runs, and print its id");
  app->add_flag("--dry-run", tree.flags.dry_run,
                "print the plan and the exact command, and start nothing");
  app->add_option("--max-restarts", tree.flags.max_restarts,
                  "restart this often after a failure, with unused hosts as spares")
      ->type_name("N");
  repeatable(app->add_option("--env-file", tree.flags.request.env_files,
                             "secrets for every rank, as NAME=VALUE lines"))
      ->type_name("FILE");
  app->add_flag("--wait-for-gpus", tree.typed.wait_for_gpus, "wait while other jobs have the GPUs");
  app->add_option("--wait-limit", tree.typed.gpu_wait_s,
                  "give that up after so long (default: a day)")
      ->type_name("SECONDS");
}

// What a job keeps when it is resumed.
void add_new_job_flags(CommandTree& tree, CLI::App* app) {
  JobRequest& request = tree.flags.request;
  add_launch_flags(tree, app, "every free one");
  add_environment(tree, app);
  app->add_flag("--skip-unhealthy", request.skips_unhealthy, "pass over hosts that fail a check");
  add_flags(app, declare_rules(tree.flags));
  repeatable(app->add_option("--gpu-ids", tree.typed.gpu_lists,
                             "use only these GPUs, as nvidia-smi numbers them"))
      ->type_name("[HOSTS:]LIST");
  app->add_option("--name", request.name, "a name to use in place of the job's id")
      ->type_name("NAME");
  repeatable(
      app->add_option("--interface", request.interfaces, "use only these interfaces or subnets"))
      ->delimiter(',')
      ->type_name("LIST");
  repeatable(
      app->add_option("--setenv", tree.typed.assignments,
                      "set a variable for every rank; a bare NAME passes yours on as a secret"))
      ->type_name("NAME[=VALUE]");
  app->add_option("--mpi-options", tree.typed.mpi_options, "more options for mpirun, as one word")
      ->type_name("TEXT");
  app->add_option("--hang-timeout", tree.typed.hang_timeout_s,
                  "fail when no rank gets on for so long")
      ->type_name("SECONDS");
  app->add_option("--on-change", request.on_change,
                  "a shell command for the first host to run at each new state")
      ->type_name("COMMAND");
  repeatable(app->add_option("--signatures", request.signature_files,
                             "more known errors, with their fixes"))
      ->type_name("FILE");
  app->add_option("--max-log-size", request.log_cap_mib, "of each rank's log (default: 1024)")
      ->type_name("MIB");
}

void add_job_argument(CommandTree& tree, CLI::App* app) {
  app->add_option("JOB", tree.flags.job, "an id or a name (default: the newest job)")
      ->type_name("");
}

void add_check(CommandTree& tree) {
  CLI::App* app = tree.add_command(Verb::check, "check", "Report the health of each host",
                                   "check hosts --env conda:train");
  app->add_option("HOSTFILE", tree.flags.hosts.hostfile, "the same as -f")
      ->type_name("")
      ->excludes("--hostfile");
  add_environment(tree, app);
  add_flags(app, declare_check(tree.flags, tree.typed));
}

void add_train(CommandTree& tree) {
  CLI::App* app =
      tree.add_command(Verb::train, "train", "Check the hosts, plan a training job, and run it",
                       "train --gpus 64 --synthetic");
  JobRequest& train = tree.flags.request;
  add_new_job_flags(tree, app);
  add_flags(app, declare_data(tree.flags, tree.typed, Verb::train));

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

void add_launch(CommandTree& tree) {
  CLI::App* app = tree.add_command(
      Verb::launch, "launch", "Check the hosts, and run your own program, which follows --",
      "launch --gpus 16 --env conda:llm --workdir . -- python train.py");
  app->usage("clusterctl launch [OPTIONS] -- PROGRAM [ARGUMENT...]");
  add_new_job_flags(tree, app);
  app->add_option("--workdir", tree.flags.request.workdir,
                  "send this folder to every host, and run there")
      ->type_name("DIR");
  app->add_flag("--mpi", tree.flags.request.mpi,
                "start the ranks through the environment's mpirun");
  app->add_flag("--per-node", tree.flags.request.per_node,
                "start one process a host, with all its GPUs");
  add_flags(app, declare_data(tree.flags, tree.typed, Verb::launch));
}

void add_tail(CommandTree& tree) {
  CLI::App* app =
      tree.add_command(Verb::tail, "tail", "Follow the logs of all ranks, merged by time",
                       "tail --rank 0-7 --grep 'NCCL|error'");
  add_job_argument(tree, app);
  app->add_option("-n,--lines", tree.typed.lines,
                  "begin with the last N lines, or all (default: 100)")
      ->type_name("N");
  app->add_flag("--no-follow", tree.flags.no_follow, "stop at the end of what is written");
  repeatable(app->add_option("--rank", tree.typed.ranks, "only these ranks"))->type_name("LIST");
  repeatable(app->add_option("--host", tree.flags.only_hosts, "only these hosts' ranks"))
      ->type_name("LIST");
  app->add_option("--grep", tree.flags.pattern, "only lines that match a regular expression")
      ->type_name("RE");
  app->add_flag("-t,--timestamps", tree.flags.timestamps, "show when each line was written");
  app->add_option("--file", tree.flags.file, "follow this file on every host, instead of a job")
      ->type_name("PATH")
      ->excludes("JOB")
      ->excludes("--rank");
}

void add_job_controls(CommandTree& tree) {
  tree.add_command(Verb::ps, "ps", "List the newest jobs", "ps --all")
      ->add_flag("-a,--all", tree.flags.all,
                 "list every job, not only the newest 20 and those that run");
  add_job_argument(
      tree, tree.add_command(Verb::status, "status",
                             "Show a job's state and progress, or why it failed", "status --json"));
  add_job_argument(
      tree, tree.add_command(Verb::wait, "wait", "Wait for a job to end, and exit with its result",
                             "wait nightly"));
  CLI::App* stop =
      tree.add_command(Verb::stop, "stop", "End a job and all its processes", "stop nightly");
  add_job_argument(tree, stop);
  stop->add_flag("--dry-run", tree.flags.dry_run, "show the job that would be stopped");
  stop->add_option("--grace", tree.typed.grace_s,
                   "seconds that ranks get to save a checkpoint (default: 10)")
      ->type_name("SECONDS");
}

void add_resume(CommandTree& tree) {
  CLI::App* app = tree.add_command(
      Verb::resume, "resume", "Run a job on from its newest checkpoint", "resume nightly --detach");
  add_job_argument(tree, app);
  add_launch_flags(tree, app, "as many as before");
  app->add_flag_callback(
      "--clear-log", [&tree] { tree.flags.request.trainer_options["--clear-log"]; },
      "delete its checkpoints, and start afresh");
}

void add_fetch(CommandTree& tree) {
  CLI::App* app =
      tree.add_command(Verb::fetch, "fetch", "Copy a job's weights or files, metrics and logs here",
                       "fetch nightly -o results");
  add_job_argument(tree, app);
  app->add_option("-o,--output", tree.flags.output, "the folder for them (default: ./JOB-ID)")
      ->type_name("DIR");
}

void add_clean(CommandTree& tree) {
  CLI::App* app = tree.add_command(Verb::clean, "clean", "Remove old jobs from the hosts",
                                   "clean --older-than 30");
  app->add_option("JOB", tree.flags.job, "only this job, whatever its age")->type_name("");
  app->add_option("--older-than", tree.flags.older_than_days,
                  "jobs that ended so long ago (default: 7)")
      ->type_name("DAYS")
      ->excludes("JOB");
  app->add_flag("-y,--yes", tree.flags.yes, "also those whose results were never fetched");
  app->add_flag("--dry-run", tree.flags.dry_run, "show what would be removed");
}

}  // namespace

void add_job_commands(CommandTree& tree) {
  for (auto* add : {add_check, add_train, add_launch, add_tail, add_job_controls, add_resume,
                    add_fetch, add_clean})
    add(tree);
}

}  // namespace clusterctl

// image build, test and push.
#include "clusterctl/commands/attending.hpp"
#include "clusterctl/image/to_hosts.hpp"
#include "clusterctl/render/json_parts.hpp"
#include "clusterctl/sweep/own_command.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

void show_result(const Flags& flags, const Json& fields, const std::string& text) {
  flags.json ? Console::results().write(document(fields)) : Console::results().line(text);
}

// What the user has not chosen is as small as it can be.
Strings trial_arguments(const Flags& flags) {
  const CloudFlags& cloud = flags.cloud;
  const Strings& program = flags.request.program;
  Strings arguments = {
      program.empty() ? "train" : "launch", "--image=" + cloud.image.image,
      flags.request.gpus ? compose("--gpus={}", *flags.request.gpus) : "--procs=2"};
  arguments.insert(arguments.end(), cloud.trial_arguments.begin(), cloud.trial_arguments.end());
  if (program.empty()) {
    arguments.insert(arguments.end(),
                     {"--model=resnet18", "--image-size=64", "--batch-size=4", "--display-every=1",
                      compose("--steps={}", cloud.trial_steps.value_or(5))});
    arguments.push_back(cloud.trial_data.empty() ? "--synthetic" : "--data=" + cloud.trial_data);
    return arguments;
  }
  if (!cloud.trial_data.empty()) arguments.push_back("--mount=" + cloud.trial_data + ":/data:ro");
  arguments.emplace_back("--");
  arguments.insert(arguments.end(), program.begin(), program.end());
  return arguments;
}

Task<> try_out(Strings arguments, std::optional<bool>& has_passed) {
  const Tool self{own_program_path(), all_variables()};
  try {
    co_await run_tool_aloud(self, std::move(arguments), transfer_limit);
    has_passed = true;
  } catch (const Error&) {
    has_passed = false;  // It has said why.
  }
}

Task<> clear_away(std::string job, Strings here) {
  const Strings stop = {"stop", job, "--grace=0"};
  const Strings clean = {"clean", job, "--yes"};
  try {
    co_await ask_own_command(own_arguments(stop, here), 5min);
    co_await ask_own_command(own_arguments(clean, here), 5min);
  } catch (const Error&) {
    co_return;  // No job was started.
  }
}

}  // namespace

Task<int> run_image_build(const Flags& flags) {
  const ImageOrder& order = flags.cloud.image;
  const std::string id = co_await build_image(order);
  show_result(flags, {{"image", order.image}, {"id", id}}, order.image);
  co_return exit_success;
}

Task<int> run_image_test(const Flags& flags) {
  const std::string& image = flags.cloud.image.image;
  const Engine engine = co_await find_engine();
  co_await require_image(engine, image);
  const std::string job = "image-test-" + to_hex(random_bytes(4));
  const TemporaryFolder scratch({"/tmp", "/var/tmp"});
  replace_file(scratch.path() + "/hosts", "localhost\n");
  const Strings here = {"--hostfile=" + scratch.path() + "/hosts"};
  const Strings arguments = own_arguments(trial_arguments(flags), {here[0], "--name=" + job});
  std::optional<bool> has_passed;
  co_await race(told_to_end(), try_out(arguments, has_passed));
  co_await clear_away(job, here);
  if (!has_passed) co_return exit_interrupted;
  show_result(flags, {{"image", image}, {"passed", *has_passed}},
              image + (*has_passed ? " works" : " fails"));
  co_return *has_passed ? exit_success : exit_failure;
}

Task<int> run_image_push(const Flags& flags) {
  const ImageOrder& order = flags.cloud.image;
  if (!flags.cloud.to_hosts) {
    const std::string name = co_await push_image(order);
    show_result(flags, {{"image", name}}, name);
    co_return exit_success;
  }
  Fleet fleet(select_hosts(flags.hosts), flags.fleet);
  std::vector<HostCopy> copies;
  NoteBoard none;
  Task<> work = send_image(fleet, order.image, !flags.chore.direct, copies);
  const bool has_finished = co_await attend_copies(std::move(work), none, copies, flags);
  co_return conclude(copies, has_finished);
}

}  // namespace clusterctl

// image build, test and push.
#include "clusterctl/cli/own_command.hpp"
#include "clusterctl/cli/shared_options.hpp"
#include "clusterctl/cli/subcommand.hpp"
#include "clusterctl/cli/values.hpp"
#include "clusterctl/cloud/image/build.hpp"
#include "clusterctl/cloud/image/to_hosts.hpp"
#include "clusterctl/config/text_file.hpp"
#include "clusterctl/ops/copy/output.hpp"
#include "clusterctl/ui/json_parts.hpp"
#include "clusterctl/ui/progress.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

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

class ImageCommand : public Subcommand {
public:
  void validate() override {
    require_input(!spec.image.empty(), "no image was named",
                  "write it like clusterctl image build trainer:1");
    check_image_name("IMAGE", spec.image);
    spec.aws_settings = aws_.settings();
    require_input(spec.login.user.empty() == password_file_.empty(),
                  "--registry-user and --registry-password-file go together", "give both");
    if (!password_file_.empty())
      spec.login.password = split(read_typed_file(password_file_), '\n').front();
  }

protected:
  Option image_argument() { return {"IMAGE", &spec.image, "", "the image's name"}; }

  Options login_options() {
    return Options{
               {"--registry", &spec.login.registry, "HOST", "the registry that the login is for"},
               {"--registry-user", &spec.login.user, "USER",
                "log in as this user first; ECR needs no such option"},
               {"--registry-password-file", &password_file_, "FILE",
                "a file whose first line is the password"}} +
           aws_.options();
  }

  void show_result(const Json& fields, const std::string& text) const {
    json ? Console::results().write(document(fields)) : Console::results().line(text);
  }

  ImageSpec spec;

private:
  AwsOptions aws_;
  std::string password_file_;
};

class ImageBuildCommand final : public ImageCommand {
public:
  Options options() override {
    return Options{image_argument(),
                   {"CONTEXT", &spec.context, "",
                    "your Dockerfile's folder (default: build our runtime)"},
                   {"--file", &spec.dockerfile, "FILE", "the Dockerfile, if it has another name"},
                   {"--build-arg", &spec.build_arguments, "NAME[=VALUE]",
                    "set one of the Dockerfile's ARGs"},
                   {"--base", &spec.base, "IMAGE",
                    "the image to put the runtime on (default: ubuntu:24.04)"},
                   {"--runtime", &spec.runtime, "KIND",
                    "cpu or cuda (default: cuda, if it is built)"}} +
           login_options();
  }

  void validate() override {
    ImageCommand::validate();
    if (!spec.base.empty()) check_image_name("--base", spec.base);
    require_input(contains({"", "cpu", "cuda"}, spec.runtime), "--runtime: that is not a runtime",
                  "give cpu or cuda");
    if (spec.context.empty() && !spec.dockerfile.empty()) spec.context = ".";
    require_input(spec.context.empty() || is_folder(spec.context),
                  spec.context + " is not a folder",
                  "name the folder of your Dockerfile, after the image");
    require_input(spec.context.empty() || (spec.base.empty() && spec.runtime.empty()),
                  "--base and --runtime are for our runtime, not for your Dockerfile",
                  "leave them out");
  }

  Task<int> run() override {
    std::optional<std::string> id;
    // So that Ctrl-C leaves no login behind.
    co_await race(told_to_end(), store_result(build_image(spec), id));
    if (!id) co_return exit_interrupted;
    show_result({{"image", spec.image}, {"id", *id}}, spec.image);
    co_return exit_success;
  }
};

class ImageTestCommand final : public ImageCommand {
public:
  Options options() override {
    Options own = {image_argument(),
                   {"--data", &data_, "DIR",
                    "use this in place of synthetic data; your program has it at /data"},
                   {"--steps", &steps_, "N", "how many steps the trainer takes (default: 5)"},
                   {"--gpus", &gpus_, "N", "use N GPUs, in place of two CPU ranks"},
                   {"--mpi", &with_mpi_, "", "start your program through the image's mpirun"},
                   {"--workdir", &workdir_, "DIR", "as for launch"},
                   {"--sagemaker", &sagemaker_, "", "as for launch"},
                   {"--hyperparameter", &hyperparameters_, "NAME=VALUE", "as for launch"},
                   {"--channel", &channels_, "NAME=SOURCE", "as for launch"},
                   {"--input-mode", &input_modes_, "[NAME=]MODE", "as for launch"}};
    return own;
  }

  void validate() override {
    ImageCommand::validate();
    check_rank_count("--gpus", gpus_);
    resolve_workdir(workdir_);
    if (!data_.empty()) {
      require_input(is_folder(data_), format_text("--data: {} is not a folder", data_),
                    "check the path");
      data_ = real_path(data_);
    }
    require_input(launch_arguments().empty() || !trailing.empty(), "no program was given",
                  "write it last, like clusterctl image test IMAGE -- python train.py");
  }

  Task<int> run() override {
    const std::string& image = spec.image;
    const Engine engine = co_await find_engine();
    co_await require_image(engine, image);
    const std::string job = "image-test-" + to_hex(random_bytes(4));
    const TemporaryFolder scratch({"/tmp", "/var/tmp"});
    replace_file(scratch.path() + "/hosts", "localhost\n");
    const Strings here = {"--hostfile=" + scratch.path() + "/hosts"};
    const Strings arguments = own_arguments(trial_arguments(), {here[0], "--name=" + job});
    std::optional<bool> has_passed;
    co_await race(told_to_end(), try_out(arguments, has_passed));
    co_await clear_away(job, here);
    if (!has_passed) co_return exit_interrupted;
    show_result({{"image", image}, {"passed", *has_passed}},
                image + (*has_passed ? " works" : " fails"));
    co_return *has_passed ? exit_success : exit_failure;
  }

private:
  Strings launch_arguments() const {
    Strings arguments;
    const auto pass_on = [&](const char* flag, const Strings& values) {
      for (const auto& value : values) {
        if (!value.empty()) arguments.push_back(flag + value);
      }
    };
    pass_on("--", {with_mpi_ ? "mpi" : "", sagemaker_ ? "sagemaker" : ""});
    pass_on("--workdir=", {workdir_});
    pass_on("--hyperparameter=", hyperparameters_);
    pass_on("--channel=", channels_);
    pass_on("--input-mode=", input_modes_);
    return arguments;
  }

  // What the user has not chosen is as small as it can be.
  Strings trial_arguments() const {
    const Strings passed_on = launch_arguments();
    const Strings& program = trailing;
    Strings arguments = {program.empty() ? "train" : "launch", "--image=" + spec.image,
                         gpus_ ? format_text("--gpus={}", *gpus_) : "--procs=2"};
    arguments.insert(arguments.end(), passed_on.begin(), passed_on.end());
    if (program.empty()) {
      arguments.insert(arguments.end(),
                       {"--model=resnet18", "--image-size=64", "--batch-size=4",
                        "--display-every=1", format_text("--steps={}", steps_.value_or(5))});
      arguments.push_back(data_.empty() ? "--synthetic" : "--data=" + data_);
      return arguments;
    }
    if (!data_.empty()) arguments.push_back("--mount=" + data_ + ":/data:ro");
    arguments.emplace_back("--");
    arguments.insert(arguments.end(), program.begin(), program.end());
    return arguments;
  }

  std::string data_;
  std::string workdir_;
  std::optional<int> steps_;
  std::optional<int> gpus_;
  bool with_mpi_ = false;
  bool sagemaker_ = false;
  Strings hyperparameters_;
  Strings channels_;
  Strings input_modes_;
};

class ImagePushCommand final : public ImageCommand {
public:
  Options options() override {
    return Options{image_argument(),
                   {"DESTINATION", &spec.destination, "",
                    "its full name in the registry, or ecr:[REPOSITORY[:TAG]]"},
                   {"--to-hosts", &to_hosts_, "", "send it to the hosts, without a registry"},
                   {"--direct", &direct_, "", "do not let hosts pass it on to each other"}} +
           login_options();
  }

  void validate() override {
    ImageCommand::validate();
    if (!spec.destination.empty()) check_image_name("DESTINATION", spec.destination);
    require_input(!to_hosts_ || spec.destination.empty(), "--to-hosts excludes a destination",
                  "keep one");
  }

  Task<int> run() override {
    if (!to_hosts_) {
      std::optional<std::string> name;
      co_await race(told_to_end(), store_result(push_image(spec), name));
      if (!name) co_return exit_interrupted;
      show_result({{"image", *name}}, *name);
      co_return exit_success;
    }
    std::vector<Host> selected = co_await hosts.select();
    Fleet fleet(std::move(selected), hosts.fleet);
    std::vector<HostCopy> copies;
    NoteBoard none;
    Task<> work = send_image(fleet, spec.image, !direct_, copies);
    const bool has_finished =
        co_await show_progress_of_copies(std::move(work), none, copies, {.as_json = json});
    co_return conclude(copies, has_finished);
  }

private:
  bool to_hosts_ = false;
  bool direct_ = false;
};

}  // namespace

const SubcommandInfo image_command{.name = "image",
                                   .purpose = "Build, test and push container images",
                                   .example = "image build lab/trainer:1"};

const SubcommandInfo image_build_command{
    .name = "image build",
    .purpose = "Build an image of the runtime, or of your Dockerfile",
    .example = "image build trainer:1",
    .make = make_subcommand<ImageBuildCommand>,
    .host_use = HostUse::none};

const SubcommandInfo image_test_command{
    .name = "image test",
    .purpose = "Run two ranks in an image here: the trainer, or what follows --",
    .example = "image test trainer:1 --data ~/pets",
    .make = make_subcommand<ImageTestCommand>,
    .host_use = HostUse::none,
    .trailing_usage = "[OPTIONS] IMAGE [-- PROGRAM [ARGUMENT...]]"};

const SubcommandInfo image_push_command{
    .name = "image push",
    .purpose = "Send an image to a registry, or straight to the hosts",
    .example = "image push trainer:1 --to-hosts",
    .make = make_subcommand<ImagePushCommand>};

}  // namespace clusterctl

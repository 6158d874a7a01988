#include "clusterctl/ops/bootstrap/host_executor.hpp"

#include <filesystem>

#include "clusterctl/config/secrets.hpp"
#include "clusterctl/config/text_file.hpp"
#include "clusterctl/ops/playbook/facts.hpp"
#include "clusterctl/ops/playbook/local_files.hpp"
#include "clusterctl/ops/runtime/runtime.hpp"
#include "common/model/secrets.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

// Up to this, a file travels with its step, and so has a diff.
constexpr int64_t largest_inline_bytes = int64_t{256} << 10;
constexpr Duration boot_poll_period = 2s;

std::string text_of(const ApplyStep& request, const std::string& field) {
  const auto found = request.fields.find(field);
  return found == request.fields.end() ? "" : join(found->second, " ");
}

std::string masked(std::string text, const Playbook& playbook) {
  for (const YamlNode& variable : playbook.variables) {
    const std::string& value = variable.text;
    if (value.size() < shortest_hidden_secret || !is_plainly_secret(variable.key, value)) continue;
    const std::string mask = "[" + variable.key + "]";
    for (size_t at = 0; (at = text.find(value, at)) != std::string::npos; at += mask.size()) {
      text.replace(at, value.size(), mask);
    }
  }
  return text;
}

StepResult describe(const HostCopy& copy) {
  const Difference& difference = copy.difference;
  if (difference.changes == 0) return {};
  StepResult result{true,
                    format_text("copy {} to {}", counted(difference.changes, "item"), copy.path)};
  for (const auto& name : difference.names) result.diff += "+" + name + "\n";
  return result;
}

std::string mode_text(const std::string& path) {
  return format_text("{:o}",
                     static_cast<unsigned>(std::filesystem::status(path).permissions()) & 0777U);
}

}  // namespace

HostExecutor::HostExecutor(Fleet& fleet, size_t host, const PlaySpec& spec,
                           SourceCache& source_cache)
    : fleet_(fleet), host_(host), spec_(spec), source_cache_(source_cache) {}

Task<> HostExecutor::play(std::vector<StepOutcome>& outcomes) {
  co_await connect();
  for (size_t i = 0; i < spec_.playbook.steps.size(); ++i) {
    const PlaybookStep& step = spec_.playbook.steps[i];
    try {
      StepOutcome outcome = co_await take_step(i);
      if (step.is_secret) outcome = {outcome.state};
      for (std::string* text : {&outcome.summary, &outcome.diff})
        *text = masked(*text, spec_.playbook);
      outcomes.push_back(std::move(outcome));
    } catch (const Error& error) {
      const bool is_lost = dynamic_cast<const Unreachable*>(&error) != nullptr;
      const bool is_hidden = step.is_secret && !is_lost;
      const std::string why =
          is_hidden ? "it failed, and is secret" : masked(error.what(), spec_.playbook);
      outcomes.push_back({StepState::failed, why});
      const std::string message = format_text("{} ({}): {}", step.title, step.place, why);
      if (is_lost) throw Unreachable(SshFault::dropped, message, error.fix());
      throw Error(message, is_hidden ? "take secret: true off to see why" : error.fix());
    }
    if (!step.id.empty()) {
      values_.set_switch("changed." + step.id, outcomes.back().state == StepState::changed);
    }
    spec_.on_progress();
  }
}

Task<> HostExecutor::connect() {
  session_.reset();
  session_ = co_await fleet_.open(host_);
  session_->on_note = [&spec = spec_, name = fleet_.host(host_).label](const std::string& text) {
    spec.on_note(name, text);
  };
  const DescribeHost request{
      spec_.playbook.asks_about_gpus ? fleet_.options().answer_timeout().count() : 0};
  os_facts_ = co_await session_->ask(request);
  values_.set_groups(fleet_.host(host_).groups);
  fill_values(values_, spec_.playbook, os_facts_, fleet_.labels(), host_);
}

Task<> HostExecutor::take_role(const PlaybookStep& step) {
  const Sudo role{step.needs_root && !lacks_root_ && step.type->name != "runtime",
                  spec_.sudo_password};
  try {
    co_await session_->act_as(role);
  } catch (const Refused& refusal) {
    if (!spec_.dry_run) throw;
    lacks_root_ = true;
    note(format_text("inspecting as {}, since {}; a real run would stop here", os_facts_.user,
                     refusal.what()));
  }
}

Task<StepOutcome> HostExecutor::take_step(size_t index) {
  const PlaybookStep& step = spec_.playbook.steps[index];
  for (const Template& condition : step.conditions) {
    if (!condition.holds(values_)) co_return StepOutcome{StepState::skipped};
  }
  ApplyStep request{.type = std::string(guards_type),
                    .fields = step.render(values_),
                    .dry_run = spec_.dry_run,
                    .limit_ms = Duration(step.limit).count()};
  co_await take_role(step);
  if (step.has_guard()) {
    const StepResult may_run = co_await session_->ask(request);
    if (!may_run.changed) co_return StepOutcome{StepState::ok};
  }
  request.type = step.type->name;
  StepResult result = co_await apply(index, std::move(request));
  co_return StepOutcome{result.changed ? StepState::changed : StepState::ok,
                        std::move(result.summary), std::move(result.diff)};
}

Task<StepResult> HostExecutor::apply(size_t index, ApplyStep request) {
  const PlaybookStep& step = spec_.playbook.steps[index];
  const std::string& type = step.type->name;
  if (type == "fail") throw Error(std::string(trim(text_of(request, "message"))));
  if (type == "runtime") return install_runtime(index, text_of(request, "kind"));
  if (type == "reboot") return reboot(step, std::move(request));
  if (type == "copy" && step.find("src") != nullptr) return copy(index, std::move(request));
  if (type == "copy") {
    request.attachment = request.fields.extract("content").mapped().at(0);
  } else if (type == "template") {
    request.attachment = read_template(spec_.playbook, local_file(step, "src")).render(values_);
  } else if (type == "conda" && step.find("file") != nullptr) {
    request.attachment = read_typed_file(local_file(step, "file"));
  } else if (type == "authorized_key" && step.find("file") != nullptr) {
    request.fields["key"] = read_public_keys(local_file(step, "file"));
  }
  return session_->ask(request);
}

Task<StepResult> HostExecutor::copy(size_t index, ApplyStep request) {
  const std::string path = local_file(spec_.playbook.steps[index], "src");
  if (is_file(path) && examine_file(path).bytes <= largest_inline_bytes) {
    const auto content = read_file(path);
    if (!content) throw_errno("cannot read " + path);
    request.attachment = *content;
    request.fields["source_mode"] = {mode_text(path)};
    co_return co_await session_->ask(request);
  }
  PreparePush push{.destination = text_of(request, "dest"),
                   .dry_run = spec_.dry_run,
                   .overrides = {.owner = text_of(request, "owner"), .keeps_modes = true}};
  if (request.fields.contains("mode")) {
    push.overrides.mode = std::stoi(text_of(request, "mode"), nullptr, 8);
  }
  co_return describe(co_await source_cache_.deliver(index, path, host_, *session_, push));
}

Task<StepResult> HostExecutor::install_runtime(size_t index, std::string kind) {
  const RuntimeChoice choice =
      choose_runtime(own_runtimes(), os_facts_, kind.empty() ? "auto" : kind);
  if (!choice.shortfall.empty()) note("its GPUs cannot be used: " + choice.shortfall);
  const LocateRuntime question{choice.runtime.id};
  const RuntimePlace place = co_await session_->ask(question);
  const PreparePush push{
      .destination = place.folder, .dry_run = spec_.dry_run, .link_dest = place.link_dest};
  const HostCopy copy =
      co_await source_cache_.deliver(index, choice.runtime.folder + "/", host_, *session_, push);
  if (place.is_complete && copy.difference.changes == 0) co_return StepResult{};
  const MarkRuntimeComplete marker{place.folder};
  if (!spec_.dry_run) co_await session_->ask(marker);
  co_return StepResult{true,
                       format_text("{} {} ({} to copy)", place.is_complete ? "repair" : "install",
                                   place.folder, size_text(copy.difference.lacking_bytes))};
}

Task<StepResult> HostExecutor::reboot(const PlaybookStep& step, ApplyStep request) {
  if (spec_.dry_run) co_return co_await session_->ask(request);
  if (os_facts_.boot_id == boot_id()) {
    throw Error("clusterctl itself runs on this machine", "reboot it by hand, and run this again");
  }
  const Sudo as_user;
  co_await session_->act_as(as_user);
  const ListRunningJobs all;
  const RunningJobs jobs = co_await session_->ask(all);
  if (!jobs.ids.empty()) {
    throw Error(format_text("job {} is running there", jobs.ids[0]), "stop it, or wait for it");
  }
  co_await take_role(step);
  try {
    co_await session_->ask(request);
  } catch (const Unreachable&) {
    note("it went down before it could answer");
  } catch (const Refused& refusal) {
    // The shutdown may end the agent that asked for it first.
    if (!contains(refusal.what(), "has ended") && !contains(refusal.what(), "was killed")) throw;
  }
  note("rebooting");
  try {
    co_await within(step.limit, await_new_boot(os_facts_.boot_id));
  } catch (const Timeout&) {
    throw Error(format_text("it did not come back from its reboot in {} s", step.limit.count()),
                "look at its console, or give the step a longer timeout");
  }
  co_return StepResult{true, "reboot"};
}

Task<> HostExecutor::await_new_boot(std::string old_boot) {
  session_.reset();
  while (os_facts_.boot_id == old_boot) {
    co_await sleep_for(boot_poll_period);
    try {
      co_await connect();
    } catch (const Unreachable& error) {
      if (error.fault() == SshFault::host_key) throw;
    }
  }
}

std::string HostExecutor::local_file(const PlaybookStep& step, const std::string& field) const {
  return locate_file(spec_.playbook, *step.find(field), values_);
}

void HostExecutor::note(const std::string& text) const {
  spec_.on_note(fleet_.host(host_).label, text);
}

}  // namespace clusterctl

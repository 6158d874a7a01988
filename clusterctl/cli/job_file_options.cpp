#include "clusterctl/cli/job_file_options.hpp"

#include "clusterctl/cli/values.hpp"
#include "clusterctl/config/job_file.hpp"
#include "common/os/files.hpp"

namespace clusterctl {
namespace {

// A flag on the command line also overrides what it would contradict in the job file.
const std::vector<Strings> rival_flags = {{"gpus", "procs"},     {"gpu-ids", "procs"},
                                          {"synthetic", "data"}, {"classes", "data"},
                                          {"larc", "no-larc"},   {"epochs", "steps", "seconds"}};

const Strings shared_with_check = {"env", "ignore", "expect", "check-script", "interface"};

// The command line adds to the job file's, and for one name the last counts.
const Strings merged_lists = {"setenv", "channel", "hyperparameter"};

class JobFileOptions {
public:
  explicit JobFileOptions(ParsedCommand& chosen) : chosen_(chosen) {}

  void take(const YamlNode& entry) {
    CLI::Option* option = chosen_.app->get_option_no_throw("--" + entry.key);
    if (entry.key == program_key) {
      take_program(entry);
    } else if (option != nullptr && contains(merged_lists, entry.key)) {
      merge(entry);
    } else if (option != nullptr && is_wanted(entry.key, *option) &&
               !is_overridden(*chosen_.app, entry.key)) {
      take_entry(entry, *option);
    }
  }

  const Variables& places() const { return places_; }

private:
  // The file describes a job. Other commands take from it only how to reach the hosts, so that its
  // --clear-log or --gpus never changes a `resume`.
  bool is_wanted(const std::string& key, const CLI::Option& option) const {
    const bool reaches_hosts = option.get_group() == hosts_group;
    const JobFileUse use = chosen_.info->job_file_use;
    if (use == JobFileUse::login) return reaches_hosts && key != "timeout";
    return use == JobFileUse::all || reaches_hosts || contains(shared_with_check, key);
  }

  void take_program(const YamlNode& entry) {
    Strings& program = chosen_.command->trailing;
    if (chosen_.info->job_file_use != JobFileUse::all || chosen_.info->trailing_usage == nullptr ||
        !program.empty())
      return;
    program = entry.kind == YamlNode::Kind::text ? parse_quoted_words(entry.place, entry.text)
                                                 : entry.texts();
  }

  void merge(const YamlNode& entry) {
    const std::string name = "--" + entry.key;
    Strings& list =
        *std::get<Strings*>(std::ranges::find(chosen_.options, name, &Option::names)->target);
    const Strings values = entry.texts();
    if (list.empty()) places_[name] = entry.place;
    list.insert(list.begin(), values.begin(), values.end());
  }

  bool is_overridden(const CLI::App& app, const std::string& key) const {
    const auto was_typed = [&](const std::string& name) {
      const CLI::Option* option = app.get_option_no_throw("--" + name);
      return option != nullptr && option->count() > 0 && !places_.contains("--" + name);
    };
    if (key == "hostfile" && !chosen_.command->hosts.selection.hostfile.empty()) return true;
    return was_typed(key) || std::ranges::any_of(rival_flags, [&](const Strings& rivals) {
             return contains(rivals, key) && std::ranges::any_of(rivals, was_typed);
           });
  }

  void take_entry(const YamlNode& entry, CLI::Option& option) {
    const bool is_switch = option.get_expected_max() == 0;
    if (is_switch && !entry.as_switch()) return;
    const Strings values = is_switch ? Strings{"true"} : entry.texts();
    if (values.empty()) return;
    try {
      option.add_result(values)->run_callback();
    } catch (const CLI::Error& error) {
      entry.refuse(error.what(),
                   format_text("give it as {}: {}", entry.key, option.get_type_name()));
    }
    places_["--" + entry.key] = entry.place;
  }

  ParsedCommand& chosen_;
  Variables places_;
};

Strings job_file_keys(const std::list<ParsedCommand>& all) {
  Strings keys;
  for (const ParsedCommand& one : all) {
    if (one.info->job_file_use != JobFileUse::all) continue;
    for (const CLI::Option* option : one.app->get_options()) {
      if (contains(Strings{"--help", "--job-file"}, option->get_name())) continue;
      keys.push_back(option->get_lnames().front());
    }
  }
  return keys;
}

}  // namespace

Variables take_job_file(const std::string& path, ParsedCommand& chosen,
                        const std::list<ParsedCommand>& all) {
  if (path.empty() && !is_file(usual_job_file)) return {};
  JobFileOptions options(chosen);
  for (const YamlNode& entry :
       read_job_file(path.empty() ? usual_job_file : path, job_file_keys(all)))
    options.take(entry);
  return options.places();
}

}  // namespace clusterctl

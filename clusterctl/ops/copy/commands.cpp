// push and pull.
#include "clusterctl/cli/shared_options.hpp"
#include "clusterctl/cli/subcommand.hpp"
#include "clusterctl/cli/values.hpp"
#include "clusterctl/ops/copy/copy.hpp"
#include "clusterctl/ops/copy/output.hpp"
#include "clusterctl/ui/progress.hpp"
#include "common/os/files.hpp"

namespace clusterctl {
namespace {

// Each of them is a list of files in memory, and a file open.
constexpr int usual_pull_fanout = 32;

Task<std::optional<Source>> read_with_progress(Strings paths) {
  int64_t hashed = 0;
  const Tally tally = [&hashed](int64_t bytes) { hashed += bytes; };
  const std::function<std::string()> progress = [&] { return "hashing: " + size_text(hashed); };
  std::optional<Source> source;
  NoteBoard none;
  co_await show_progress_of(store_result(read_source(std::move(paths), tally), source), none,
                            progress);
  if (source && !source->special.empty()) show_notice(describe_special(*source));
  co_return source;
}

template <bool is_push>
class CopyCommand final : public FleetSubcommand {
public:
  Options options() override {
    Options own = {
        {"PATHS", &words_, "",
         is_push ? "one or more sources here, then the place on the hosts"
                 : "one or more sources on the hosts, then the folder here"},
        {"--dry-run", &dry_run_, "", "show what would change"},
        {"--fanout", &fanout_, "N",
         format_text("work on at most N hosts at once (default: {})", is_push ? "all" : "32")}};
    if (is_push)
      own.push_back({"--direct", &direct_, "", "do not let hosts pass the files on to each other"});
    return own + sudo_.options();
  }

  void validate() override {
    check_count("--fanout", fanout_, 1);
    require_input(words_.size() >= 2 && !contains(words_, ""),
                  "a source and a destination are needed",
                  is_push ? "write it like clusterctl push data /scratch/data"
                          : "write it like clusterctl pull /var/log/syslog logs");
    sudo_.validate(hosts.fleet);
  }

private:
  Task<int> run_on(Fleet& fleet) override {
    NoteBoard notes;
    const CopySpec spec{.sources = {words_.begin(), words_.end() - 1},
                        .destination = words_.back(),
                        .sudo = sudo_.sudo,
                        .fanout = fanout_.value_or(is_push ? max_hosts : usual_pull_fanout),
                        .dry_run = dry_run_,
                        .may_relay = !direct_,
                        .on_note = [&notes](const std::string& host, const std::string& text) {
                          notes.add(host, text);
                        }};
    std::optional<Source> source;
    if (is_push) {
      source = co_await read_with_progress(spec.sources);
      if (!source) co_return exit_interrupted;
    } else if (is_file(spec.destination)) {
      throw InputError(spec.destination + " is a file",
                       "name a folder, which gets one for each host");
    }

    std::vector<HostCopy> copies;
    Task<> work =
        is_push ? push(fleet, std::move(*source), spec, copies) : pull(fleet, spec, copies);
    const bool has_finished =
        co_await show_progress_of_copies(std::move(work), notes, copies, {is_push, dry_run_, json});
    if (!has_finished) show_notice("run the same command again to continue");
    co_return conclude(copies, has_finished);
  }

  Strings words_;
  bool dry_run_ = false;
  bool direct_ = false;
  std::optional<int> fanout_;
  SudoOptions sudo_;
};

}  // namespace

const SubcommandInfo push_command{
    .name = "push",
    .purpose = "Copy files and folders to every host, sending only what differs",
    .example = "push data /scratch/data",
    .make = make_subcommand<CopyCommand<true>>};

const SubcommandInfo pull_command{
    .name = "pull",
    .purpose = "Copy files and folders from every host, into a folder for each",
    .example = "pull '/var/log/nvidia*' logs",
    .make = make_subcommand<CopyCommand<false>>};

}  // namespace clusterctl

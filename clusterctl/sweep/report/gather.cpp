#include "clusterctl/sweep/report/gather.hpp"

#include <algorithm>

#include "clusterctl/sweep/report/benchmark_log.hpp"
#include "common/model/channel_requests.hpp"
#include "common/os/cache.hpp"
#include "common/os/files.hpp"
#include "common/tools/s3.hpp"

namespace clusterctl {
namespace {

constexpr Duration reading_limit = 30min;

bool is_called(std::string_view path, std::string_view name) {
  return split(path, '/').back() == name;
}

// SageMaker's are at JOB/output/model.tar.gz.
std::string name_of_archive(const std::string& place) {
  Strings parts = split(place, '/');
  for (const std::string_view usual : {model_archive, std::string_view("output")}) {
    if (parts.size() > 1 && parts.back() == usual) parts.pop_back();
  }
  return parts.back();
}

// tar only ever prints, so no name or link in an archive can reach a disk.
Task<std::vector<Run>> read_archive(std::string path, std::string name) {
  const Tool tar = require_tool("tar", "install tar and gzip");
  const Strings list = {"-tzf", real_path(path)};
  const std::string listing = co_await run_tool(tar, list, reading_limit);
  const Strings members = split(listing, '\n');
  std::vector<Run> runs;
  for (const auto& member : members) {
    if (!is_called(member, run_log_name)) continue;
    const std::string folder = member.substr(0, member.size() - run_log_name.size());
    Strings print = {"-xzOf", real_path(path), "--", member};
    const std::string run_log = co_await run_tool(tar, print, reading_limit);
    print.back() = folder + std::string(metric_log_name);
    std::string metric_log;
    if (contains(members, print.back())) metric_log = co_await run_tool(tar, print, reading_limit);
    runs.push_back(read_benchmark_logs(run_log, metric_log));
    runs.back().name = runs.size() == 1 ? name : name + " " + folder;
  }
  if (runs.empty()) throw Error(format_text("it holds no {}", run_log_name));
  co_return runs;
}

class Gatherer {
public:
  explicit Gatherer(Variables settings) : settings_(std::move(settings)) {}

  Task<> add(std::string place) {
    if (is_s3(place)) {
      const std::vector<S3Object> objects = co_await list_objects(find_aws(settings_), place);
      for (const S3Object& one : objects) {
        if (one.uri == place || is_called(one.uri, model_archive)) co_await add_archive(one.uri);
      }
    } else if (is_file(place)) {
      co_await add_archive(place);
    } else if (is_folder(place)) {
      add_results(place);
      for (const auto& name : files_below(place)) {
        if (is_called(name, model_archive)) co_await add_archive(place + "/" + name);
      }
    } else {
      throw InputError(place + " does not exist", "check the path");
    }
  }

  Gathered found;

private:
  void add_results(const std::string& results) {
    std::vector<Run> runs;
    for (const auto& name : list_folder(runs_folder(results))) {
      try {
        if (name.ends_with(".json")) runs.push_back(load_run(runs_folder(results) + "/" + name));
      } catch (const Error& error) {
        found.warnings.emplace_back(error.what());
      }
    }
    std::ranges::stable_sort(runs, {}, &Run::order);
    found.runs.insert(found.runs.end(), runs.begin(), runs.end());
  }

  Task<> add_archive(std::string place) {
    try {
      std::optional<TemporaryFolder> scratch;
      std::string path = place;
      if (is_s3(place)) {
        path = scratch.emplace(scratch_in_cache("archives")).path() + "/archive";
        co_await copy_object(find_aws(settings_), place, path);
      }
      const std::vector<Run> runs =
          co_await read_archive(path, name_of_archive(is_s3(place) ? place : real_path(place)));
      found.runs.insert(found.runs.end(), runs.begin(), runs.end());
    } catch (const Error& error) {
      found.warnings.push_back(format_text("{}: {}", place, error.what()));
    }
  }

  Variables settings_;
};

}  // namespace

Task<Gathered> gather_runs(Strings places, Variables aws_settings) {
  Gatherer gatherer(std::move(aws_settings));
  const Gathered& found = gatherer.found;
  for (const auto& place : places) {
    const size_t runs = found.runs.size();
    const size_t warnings = found.warnings.size();
    co_await gatherer.add(place);
    if (found.runs.size() > runs) continue;
    throw InputError(
        found.warnings.size() > warnings ? found.warnings.back() : place + " holds no run",
        "name the folder of a sweep's results, or a model.tar.gz of a benchmark");
  }
  co_return std::move(gatherer.found);
}

}  // namespace clusterctl

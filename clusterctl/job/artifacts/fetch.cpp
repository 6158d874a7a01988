#include "clusterctl/job/artifacts/fetch.hpp"

#include <algorithm>

#include "clusterctl/job/artifacts/arrival.hpp"
#include "common/text/printable.hpp"

namespace clusterctl {
namespace {

constexpr int hosts_at_once = 8;
// For a file that the job is writing.
constexpr int max_tries = 30;
constexpr Duration pause_between_tries = 100ms;

// A failure on this machine, which no other copy would cure.
class OutputError : public Error {
public:
  explicit OutputError(const Error& error) : Error(error) {}
};

// A script writes such a file in order to rename it.
bool looks_temporary(std::string_view name) {
  const std::string_view last = name.substr(name.rfind('/') + 1);
  return contains(last, ".tmp") || contains(last, ".temp") || last.starts_with("tmp") ||
         last.ends_with(".part") || last.ends_with('~');
}

struct Wanted {
  Result result;
  size_t next = 0;  // Among its copies.
  int tries = 0;
  bool is_settled = false;
  bool was_raced = false;
  std::string why;  // Of the last copy that failed.

  const ResultCopy& copy() const { return result.copies[next]; }
};

// Content in a store is a file, whatever it stands for. A hash shows more than the checks for
// writers.
FileVersion to_read(const ResultCopy& copy) {
  FileVersion file = copy.file;
  if (file.name.ends_with(hex_of(file.hash))) file.mode = 0;
  file.is_log |= file.has_hash();
  return file;
}

class Fetcher {
public:
  Fetcher(Fleet& fleet, Receipt& receipt, bool job_runs)
      : fleet_(fleet), receipt_(receipt), job_runs_(job_runs) {}

  Task<Fetched> run(Results results) {
    fetched_.missing = std::move(results.missing);
    std::vector<Wanted> all;
    for (Result& result : results.files) {
      if (result.kind == ResultKind::metrics) {
        co_await fetch_metrics(result);
      } else {
        all.push_back({std::move(result)});
      }
    }
    while (true) {
      std::map<size_t, std::vector<Wanted*>> by_host;
      for (Wanted& wanted : all) {
        if (choose_copy(wanted)) by_host[wanted.copy().host].push_back(&wanted);
      }
      if (by_host.empty()) break;
      TaskGroup hosts;
      for (auto& [host, batch] : by_host) hosts.spawn(fetch_from(host, std::move(batch)));
      co_await hosts.join();
      if (std::exchange(must_wait_, false)) co_await sleep_for(pause_between_tries);
    }
    std::ranges::sort(fetched_.files, {}, &FetchedFile::name);
    co_return std::move(fetched_);
  }

private:
  class BatchSink : public FileSink {
  public:
    BatchSink(Fetcher& fetcher, const std::vector<Wanted*>& batch)
        : fetcher_(fetcher), batch_(batch) {}

    void add(size_t file, std::string_view bytes) override {
      try {
        if (!arrival_) arrival_.emplace(batch_[file]->result, fetcher_.receipt_);
        arrival_->add(bytes);
      } catch (const Error& error) {
        throw OutputError(error);
      }
    }

    void end(size_t file, const FilePart& last, const ContentHash& hash) override {
      fetcher_.take(*batch_[file], *arrival_, last, hash);
      arrival_.reset();
    }

  private:
    Fetcher& fetcher_;
    const std::vector<Wanted*>& batch_;
    std::optional<Arrival> arrival_;
  };

  class TextSink : public FileSink {
  public:
    void add(size_t /*file*/, std::string_view bytes) override { text += bytes; }
    void end(size_t /*file*/, const FilePart& last, const ContentHash& /*hash*/) override {
      problem = last.problem;
    }

    std::string text;
    std::string problem;
  };

  const std::string& label(const ResultCopy& copy) const { return fleet_.host(copy.host).label; }

  // False once it is here, or has no copy left to try.
  bool choose_copy(Wanted& wanted) {
    while (!wanted.is_settled) {
      if (wanted.next == wanted.result.copies.size()) {
        give_up(wanted, wanted.why);
        break;
      }
      try {
        if (auto file = find_fetched(wanted.result, wanted.copy(), receipt_)) {
          settle(wanted, std::move(*file), receipt_.find(wanted.result.name)->file.hash);
        } else if (const auto lost = lost_hosts_.find(wanted.copy().host);
                   lost != lost_hosts_.end()) {
          wanted.why = format_text("{}: {}", label(wanted.copy()), lost->second);
          ++wanted.next;
        } else {
          return true;
        }
      } catch (const Error& error) {
        give_up(wanted, error.what());
      }
    }
    return false;
  }

  void give_up(Wanted& wanted, std::string why) {
    wanted.is_settled = true;
    fetched_.was_raced |= wanted.was_raced;
    fetched_.missing.push_back({wanted.result.name, std::move(why)});
  }

  void settle(Wanted& wanted, FetchedFile file, const ContentHash& hash) {
    wanted.is_settled = true;
    file.host = label(wanted.copy());
    fetched_.files.push_back(std::move(file));
    const Result& result = wanted.result;
    if (result.kind == ResultKind::of_program) fetched_.marks.push_back(hex_of(hash));
    // An older version stands in where the newest could not be had.
    const ResultCopy& best = result.copies.front();
    const bool is_best = wanted.copy().recency == best.recency;
    if (is_best && !result.mark.empty()) fetched_.marks.push_back(result.mark);
    if (!is_best && !job_runs_ && result.kind == ResultKind::of_program) {
      fetched_.missing.push_back({result.name, "only an older version arrived: " + wanted.why});
    }
  }

  void pass_over(Wanted& wanted, const std::string& why) {
    wanted.why = format_text("{}: {}", label(wanted.copy()), why);
    if (wanted.result.kind == ResultKind::weights) {
      fetched_.warnings.push_back(format_text("{}: {} is skipped: {}", label(wanted.copy()),
                                              printable(wanted.copy().file.name), why));
    }
    ++wanted.next;
    wanted.tries = 0;
  }

  void take(Wanted& wanted, Arrival& arrival, const FilePart& last, const ContentHash& hash) {
    wanted.was_raced |= job_runs_ && (last.is_changing || last.is_gone);
    const bool is_only_copy = wanted.result.copies.size() == 1 && !wanted.copy().file.has_hash();
    if (job_runs_ && is_only_copy && wanted.result.kind != ResultKind::weights &&
        (last.is_gone || (last.is_changing && looks_temporary(wanted.result.name)))) {
      wanted.is_settled = true;
    } else if (last.is_changing && ++wanted.tries < max_tries) {
      must_wait_ = true;
    } else if (!last.problem.empty()) {
      pass_over(wanted, last.problem);
    } else {
      try {
        settle(wanted, arrival.finish(wanted.copy(), last.stamp, hash), hash);
      } catch (const BadCopy& error) {
        wanted.was_raced |= job_runs_;
        pass_over(wanted, error.what());
      } catch (const Error& error) {
        give_up(wanted, error.what());
      }
    }
  }

  // Notes a host that fails.
  Task<bool> read_from(size_t host, FileVersions paths, FileSink& sink) {
    if (lost_hosts_.contains(host)) co_return false;
    try {
      auto session = co_await fleet_.open(host);
      co_await receive_whole_files(*session, pack(ReadFiles{}), paths, sink);
      fleet_.put_back(host, std::move(session));
      co_return true;
    } catch (const OutputError&) {
      throw;
    } catch (const Error& error) {
      lost_hosts_[host] = error.what();
    }
    co_return false;
  }

  Task<> fetch_from(size_t host, std::vector<Wanted*> batch) {
    const auto permit = co_await transfers_.acquire();
    FileVersions paths;
    for (const Wanted* wanted : batch) paths.push_back(to_read(wanted->copy()));
    BatchSink sink(*this, batch);
    co_await read_from(host, std::move(paths), sink);
  }

  // Every attempt's, in order, in one file.
  Task<> fetch_metrics(Result result) {
    Wanted wanted{std::move(result)};
    Arrival arrival(wanted.result, receipt_);
    for (const ResultCopy& copy : wanted.result.copies) {
      TextSink sink;
      const FileVersions path = {copy.file};
      const bool has_answered = co_await read_from(copy.host, path, sink);
      if (!has_answered) sink.problem = lost_hosts_[copy.host];
      if (!sink.problem.empty()) co_return give_up(wanted, label(copy) + ": " + sink.problem);
      arrival.add(std::string_view(sink.text).substr(0, sink.text.rfind('\n') + 1));
    }
    if (choose_copy(wanted)) take(wanted, arrival, {}, {});
  }

  Fleet& fleet_;
  Receipt& receipt_;
  bool job_runs_;
  bool must_wait_ = false;
  Semaphore transfers_{hosts_at_once};
  std::map<size_t, std::string> lost_hosts_;  // With why.
  Fetched fetched_;
};

}  // namespace

Task<Fetched> fetch_results(Fleet& fleet, Results results, Receipt& receipt, bool job_runs) {
  Fetcher fetcher(fleet, receipt, job_runs);
  Fetched fetched = co_await fetcher.run(std::move(results));
  receipt.finish();
  co_return fetched;
}

void write_job_status(Receipt& receipt, const std::string& status_json) {
  const Result result{"job.json", ResultKind::of_trainer};
  Arrival arrival(result, receipt);
  arrival.add(status_json);
  arrival.finish({}, 0, {});
}

void keep_included(Results& results, const Strings& patterns) {
  if (patterns.empty()) return;
  const auto is_left_out = [&](const std::string& name) {
    return std::ranges::none_of(patterns, [&](const std::string& pattern) {
      return matches_path(pattern, name) || matches_path(pattern, name.substr(name.find('/') + 1));
    });
  };
  std::erase_if(results.files, [&](const Result& one) { return is_left_out(one.name); });
  // What is in a folder that cannot be listed is not known.
  std::erase_if(results.missing, [&](const MissingResult& one) {
    return is_left_out(one.name) && (!one.name.ends_with('/') || one.name == "logs/");
  });
}

}  // namespace clusterctl
